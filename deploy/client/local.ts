import { OWNER } from '../../frontend/access/roles.ts';
import type { Engine } from '../../frontend/engine.ts';
import { answer, type MediaType, type Reply } from '../../frontend/replies/reply.ts';
import { toSqlRequest } from '../../frontend/request.ts';
import type { Result } from '../../frontend/result.ts';
import type { WriteOutcome } from '../../lake-writer/target.ts';
import { embeddedEngine, type NodeOptions } from '../embedded.ts';
import type { Connection, Statement } from './connection.ts';

export class LocalConnection implements Connection {
  readonly #engine: Engine;

  private constructor(engine: Engine) {
    this.#engine = engine;
  }

  static async open(options: NodeOptions): Promise<LocalConnection> {
    return new LocalConnection(await embeddedEngine(options));
  }

  async execute(statement: Statement, cancel: AbortController = new AbortController()): Promise<Result> {
    return this.#engine.execute(toSqlRequest(statement), { user: OWNER, cancel });
  }

  async send(statement: Statement, accept: MediaType, cancel: AbortController = new AbortController()): Promise<Reply> {
    return answer(this.#engine, toSqlRequest(statement), accept, { user: OWNER, cancel });
  }

  load(...[request, produce, cancel]: Parameters<Connection['load']>): Promise<WriteOutcome> {
    return this.#engine.load(request, produce, { user: OWNER, cancel });
  }

  close(): Promise<void> {
    return this.#engine.close();
  }
}
