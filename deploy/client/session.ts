import type { MediaType, Reply } from '../../frontend/replies/reply.ts';
import type { Result } from '../../frontend/result.ts';
import type { Connection, JsonReply, Statement } from './connection.ts';

export type SessionState = Pick<Statement, 'database' | 'settings'>;

/** How every reply begins that can carry a session. */
const WITHOUT_COLUMNS = '{"columns":[]';

/** Statements that follow on from each other: what SET, USE and SWITCH choose is sent with the later ones. */
export class Session {
  readonly connection: Connection;
  #state: SessionState;

  constructor(connection: Connection, state: SessionState = {}) {
    this.connection = connection;
    this.#state = state;
  }

  get database(): string {
    return this.#state.database ?? 'default';
  }

  async execute(statement: Statement, cancel?: AbortController): Promise<Result> {
    const result = await this.connection.execute(this.#within(statement), cancel);
    if (result.session) this.#adopt(result.session, statement);
    return result;
  }

  /** `notice` is that of a write. */
  async send(
    statement: Statement,
    accept: MediaType,
    cancel?: AbortController,
  ): Promise<Reply & Pick<Result, 'notice'>> {
    const { mediaType, body } = await this.connection.send(this.#within(statement), accept, cancel);
    if (mediaType !== 'application/json') return { mediaType, body };
    const chunks = body[Symbol.asyncIterator]();
    let head = Buffer.alloc(0);
    const mayLackColumns = (): boolean =>
      WITHOUT_COLUMNS.startsWith(head.toString('latin1', 0, WITHOUT_COLUMNS.length));
    while (mayLackColumns()) {
      const { done, value } = await chunks.next();
      if (done) break;
      head = Buffer.concat([head, value]);
    }
    const { database, settings, notice }: Partial<JsonReply> = mayLackColumns() ? JSON.parse(String(head)) : {};
    if (settings) this.#adopt({ database, settings }, statement);
    async function* whole(): AsyncIterable<Uint8Array> {
      yield head;
      yield* { [Symbol.asyncIterator]: () => chunks };
    }
    return { mediaType, body: whole(), notice };
  }

  #within({ sql, params, database = this.#state.database, settings }: Statement): Statement {
    return {
      sql,
      params,
      database,
      settings: settings ? { ...this.#state.settings, ...settings } : this.#state.settings,
    };
  }

  /** The reply repeats what was sent, but what one statement was given for itself does not outlast it. */
  #adopt(replied: SessionState, own: Statement): void {
    const settings: Record<string, unknown> = { ...replied.settings };
    const before: Record<string, unknown> = { ...this.#state.settings };
    for (const [name, value] of Object.entries(own.settings ?? {})) {
      if (settings[name] !== value) continue;
      if (Object.hasOwn(before, name)) settings[name] = before[name];
      else delete settings[name];
    }
    this.#state = { database: replied.database === own.database ? this.#state.database : replied.database, settings };
  }
}
