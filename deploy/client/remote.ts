import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { GrebeError, messageOf } from '../../core/errors.ts';
import type { MediaType, Reply } from '../../frontend/replies/reply.ts';
import type { Connection, Statement } from './connection.ts';

/** On node:http, which a one-shot command loads in a fraction of undici's time. */
export class RemoteConnection implements Connection {
  readonly #url: URL;

  constructor(url: URL) {
    this.#url = url;
  }

  async send(statement: Statement, accept: MediaType): Promise<Reply> {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const options = { method: 'POST', headers: { accept, 'content-type': 'application/json' } };
      (this.#url.protocol === 'https:' ? https : http)
        .request(new URL('/v1/sql', this.#url), options, resolve)
        .on('error', (error) => reject(this.#unreachable(error)))
        .end(JSON.stringify(statement));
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
