import type { Engine, LoadRequest } from '../../frontend/engine.ts';
import type { MediaType, Reply } from '../../frontend/replies/reply.ts';
import type { Result } from '../../frontend/result.ts';
import type { WriteOutcome } from '../../lake-writer/target.ts';

/** The body of `POST /v1/sql`. */
export type Statement = Readonly<{ sql: string; params?: readonly unknown[]; database?: string; settings?: object }>;

/** Its reply in JSON. */
export type JsonReply = Readonly<{
  columns: readonly Readonly<{ name: string; type: string }>[];
  rows: readonly (readonly unknown[])[];
  stats: Readonly<{ elapsedMs: number; affectedRows?: number }>;
  notice?: string;
  database?: string;
  settings?: object;
}>;

/**
 * A way to a frontend, in this process or over HTTP. Failures are thrown as GrebeError. Aborting `cancel` stops the work,
 * which then fails with that reason. Each call needs one of its own, since the engine aborts it too.
 */
export interface Connection {
  /** The result as columns. */
  execute(statement: Statement, cancel?: AbortController): Promise<Result>;
  /** The result as the bytes of an HTTP reply. */
  send(statement: Statement, accept: MediaType, cancel?: AbortController): Promise<Reply>;
  /** Commits what `produce` yields for the table's columns, whole or not at all. */
  load(request: LoadRequest, produce: Parameters<Engine['load']>[1], cancel: AbortController): Promise<WriteOutcome>;
  close(): Promise<void>;
}
