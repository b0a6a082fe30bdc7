import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { Readable } from 'node:stream';
import { json, text } from 'node:stream/consumers';
import { GrebeError, messageOf } from '../../core/errors.ts';
import type { MediaType, Reply } from '../../frontend/replies/reply.ts';
import type { TargetColumn, WriteOutcome } from '../../lake-writer/target.ts';
import type { Connection, Statement } from './connection.ts';
import { authorizationOf } from './credentials.ts';

/** On node:http, which a one-shot command loads in a fraction of undici's time. */
export class RemoteConnection implements Connection {
  readonly #url: URL;

  constructor(url: URL) {
    this.#url = url;
  }

  send(statement: Statement, accept: MediaType): Promise<Reply> {
    const headers = { accept, 'content-type': 'application/json' };
    return this.#request('/v1/sql', { method: 'POST', headers }, JSON.stringify(statement));
  }

  /** Rows are checked here, where their file and line are known, and sent as Arrow. */
  async load(...[{ database, table, idempotencyKey }, produce]: Parameters<Connection['load']>): Promise<WriteOutcome> {
    const path = `/v1/tables/${encodeURIComponent(database)}/${encodeURIComponent(table)}/load`;
    const { columns } = (await json((await this.#request(path, {})).body)) as { columns: TargetColumn[] };
    const { arrowUpload } = await import('./upload.ts');
    let failure: unknown;
    // Ending the body instead of cutting the connection lets the server clean up before it answers.
    async function* upload(): AsyncIterable<Uint8Array> {
      try {
        yield* arrowUpload(columns, produce(columns));
      } catch (error) {
        failure = error;
      }
    }
    const headers = {
      'content-type': 'application/vnd.apache.arrow.stream',
      ...(idempotencyKey !== undefined && { 'idempotency-key': idempotencyKey }),
    };
    const body = Readable.from(upload(), { objectMode: false });
    // The answer to a repeated key or a refused load can come while there is still much to send.
    const answered = new AbortController();
    try {
      const reply = await this.#request(path, { method: 'POST', headers, signal: answered.signal }, body);
      return (await json(reply.body)) as WriteOutcome;
    } catch (error) {
      throw failure ?? error;
    } finally {
      answered.abort();
      body.destroy();
    }
  }

  async #request(path: string, options: http.RequestOptions, body?: string | Readable): Promise<Reply> {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const request = (this.#url.protocol === 'https:' ? https : http)
        .request(
          new URL(path, this.#url.origin),
          { ...options, headers: { ...options.headers, ...authorizationOf(this.#url) } },
          resolve,
        )
        .on('error', (error) => reject(this.#unreachable(error)));
      if (body instanceof Readable) body.pipe(request);
      else request.end(body);
    });
    const mediaType = response.headers['content-type']?.split(';')[0] as MediaType;
    if (response.statusCode === 200) return { mediaType, body: this.#read(response) };
    const failure = await text(this.#read(response));
    const error = mediaType === 'application/json' && JSON.parse(failure).error;
    throw error?.code ? GrebeError.fromJSON(error) : this.#unreachable(`it answered ${response.statusCode}`);
  }

  async *#read(response: IncomingMessage): AsyncIterable<Uint8Array> {
    try {
      yield* response;
    } catch (error) {
      throw this.#unreachable(`its reply was cut short (${messageOf(error)})`);
    }
  }

  #unreachable(cause: unknown): GrebeError {
    return new GrebeError(
      'BACKEND_UNAVAILABLE',
      `No whole answer from ${this.#url.origin}: ${messageOf(cause)}. Check the URL and the server's log.`,
    );
  }

  async close(): Promise<void> {}
}
