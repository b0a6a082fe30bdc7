import type { Engine } from '../../frontend/engine.ts';
import { answer, type MediaType, type Reply } from '../../frontend/replies/reply.ts';
import { toSqlRequest } from '../../frontend/request.ts';
import type { WriteOutcome } from '../../lake-writer/target.ts';
import { embeddedEngine, type NodeOptions } from '../embedded.ts';
import type { Connection, Statement } from './connection.ts';

export class LocalConnection implements Connection {
  readonly #engine: Engine;

  constructor(options: NodeOptions) {
    this.#engine = embeddedEngine(options);
  }

  send(statement: Statement, accept: MediaType): Promise<Reply> {
    return answer(this.#engine, toSqlRequest(statement), accept, new AbortController());
  }

  load(...load: Parameters<Engine['load']>): Promise<WriteOutcome> {
    return this.#engine.load(...load);
  }

  close(): Promise<void> {
    return this.#engine.close();
  }
}
