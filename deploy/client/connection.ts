import type { Engine, LoadRequest } from '../../frontend/engine.ts';
import type { MediaType, Reply } from '../../frontend/replies/reply.ts';
import type { WriteOutcome } from '../../lake-writer/target.ts';

/** The body of `POST /v1/sql`. */
export type Statement = Readonly<{ sql: string; params?: readonly unknown[]; database?: string; settings?: object }>;

/** A way to a frontend, in this process or over HTTP. Failures are thrown as GrebeError. */
export interface Connection {
  send(statement: Statement, accept: MediaType): Promise<Reply>;
  /** Commits what `produce` yields for the table's columns, whole or not at all. */
  load(request: LoadRequest, produce: Parameters<Engine['load']>[1], cancel: AbortController): Promise<WriteOutcome>;
  close(): Promise<void>;
}
