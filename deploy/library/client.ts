import type { RecordBatch } from 'apache-arrow';
import { nullColumn } from '../../core/columns/column.ts';
import { compactColumn } from '../../core/columns/select.ts';
import { GrebeError } from '../../core/errors.ts';
import { freeBuffers } from '../../core/spare-buffers.ts';
import { typeName } from '../../core/types.ts';
import { distinctNames } from '../../frontend/replies/json.ts';
import { type Result, resultColumns } from '../../frontend/result.ts';
import type { Session } from '../client/session.ts';
import { checkedParams } from './params.ts';
import { appendRows } from './rows.ts';
import type {
  BatchOptions,
  Client,
  LoadOptions,
  LoadResult,
  LoadSource,
  Param,
  QueryOptions,
  QueryResult,
  Row,
} from './types.ts';

const closed = (): GrebeError => new GrebeError('CANCELLED', 'The client is closed. Call open() or connect() again.');

/** One call's cancellation, which follows the caller's signal until it is disposed of. */
class Call {
  readonly cancel = new AbortController();
  readonly #signal: AbortSignal | undefined;
  /** The engine passes on only errors of its own kind. */
  readonly #abort = (): void => this.cancel.abort(new GrebeError('CANCELLED', 'The caller aborted the statement.'));

  constructor(signal: AbortSignal | undefined) {
    signal?.throwIfAborted();
    signal?.addEventListener('abort', this.#abort);
    this.#signal = signal;
  }

  fail(error: unknown): never {
    const reason = this.#signal?.aborted ? this.#signal.reason : error;
    this.cancel.abort(error);
    throw reason;
  }

  end(): void {
    this.#signal?.removeEventListener('abort', this.#abort);
  }
}

export class SessionClient implements Client {
  readonly #session: Session;
  readonly #pending = new Set<Promise<unknown>>();
  readonly #streams = new Set<Call>();
  #closing: Promise<void> | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  query<R = Row>(sql: string, params: readonly Param[] = [], options: QueryOptions = {}): Promise<QueryResult<R>> {
    return this.#run(options.signal, async (cancel) => {
      const result = await this.#execute(sql, params, options, cancel);
      const names = distinctNames(result.columns.map(({ name }) => name));
      const rows: Row[] = [];
      for await (const batch of result.batches) {
        options.signal?.throwIfAborted();
        appendRows(rows, names, resultColumns(result, batch), batch.spare !== undefined);
      }
      const columns = result.columns.map(({ type }, at) => ({ name: names[at]!, type: typeName(type) }));
      const { stats, notice } = result;
      return { columns, rows: rows as R[], stats, ...(notice && { notice }) };
    });
  }

  async *batches(
    sql: string,
    params: readonly Param[] = [],
    options: BatchOptions = {},
  ): AsyncIterableIterator<RecordBatch> {
    const { arrowSchema, toRecordBatch } = await import('../../core/wire/arrow.ts');
    const call = this.#begin(options.signal);
    this.#streams.add(call);
    try {
      const result = await this.#execute(sql, params, options, call.cancel);
      const names = distinctNames(result.columns.map(({ name }) => name));
      const schema = arrowSchema(result.columns.map(({ type }, at) => ({ name: names[at]!, type })));
      let isEmpty = true;
      for await (const batch of result.batches) {
        isEmpty = false;
        const columns = resultColumns(result, batch);
        // A batch with buffers of its own is no slice of a larger one.
        yield toRecordBatch(schema, batch.rowCount, batch.spare ? columns : columns.map(compactColumn));
        if (options.reuse && batch.spare) freeBuffers(batch.spare);
        options.signal?.throwIfAborted();
        if (this.#closing) throw closed();
      }
      if (isEmpty)
        yield toRecordBatch(
          schema,
          0,
          result.columns.map(({ type }) => nullColumn(type, 0)),
        );
    } catch (error) {
      call.fail(error);
    } finally {
      call.end();
      this.#streams.delete(call);
    }
  }

  load(table: string, source: LoadSource, options: LoadOptions = {}): Promise<LoadResult> {
    return this.#run(options.signal, async (cancel) =>
      (await import('./load.ts')).load(this.#session, table, source, options, cancel),
    );
  }

  close(): Promise<void> {
    for (const { cancel } of this.#streams) cancel.abort(closed());
    this.#closing ??= Promise.allSettled(this.#pending).then(() => this.#session.connection.close());
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #execute(sql: string, params: readonly Param[], options: QueryOptions, cancel: AbortController): Promise<Result> {
    const { database, settings } = options;
    return this.#session.execute({ sql, params: checkedParams(params), database, settings }, cancel);
  }

  #begin(signal: AbortSignal | undefined): Call {
    if (this.#closing) throw closed();
    return new Call(signal);
  }

  async #run<T>(signal: AbortSignal | undefined, work: (cancel: AbortController) => Promise<T>): Promise<T> {
    const call = this.#begin(signal);
    const done = work(call.cancel);
    this.#pending.add(done);
    try {
      return await done;
    } catch (error) {
      return call.fail(error);
    } finally {
      call.end();
      this.#pending.delete(done);
    }
  }
}
