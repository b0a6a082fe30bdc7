import { deserialize, serialize } from 'node:v8';
import { type Dispatcher, Pool } from 'undici';
import type { Batch } from '../../core/columns/batch.ts';
import { type ErrorBody, GrebeError, messageOf } from '../../core/errors.ts';
import { secretHeader } from '../../core/http/access.ts';
import type { ReadStats } from '../../core/read-stats.ts';
import { addReadStats } from '../../core/read-stats.ts';
import { decodeBatch } from '../../core/wire/arrow.ts';
import { decodeFrames } from '../../core/wire/frames.ts';
import { JOB_PATH, type JobResult, type JobRunner, type WriteJob } from '../../lake-writer/jobs/job.ts';
import {
  type Backend,
  type BackendStatus,
  FRAGMENT_CONTENT_TYPE,
  FRAGMENT_PATH,
  type FragmentRequest,
  STATUS_PATH,
} from '../../optimizer/fragment.ts';

/** `foundBy` is the DNS name's URL, if the backend's own is an address from it. */
export type Contact = Readonly<{ secret?: string; foundBy?: URL }>;

const CONNECT_MILLISECONDS = 3000;

export class RemoteBackend implements Backend, JobRunner {
  readonly name: string;
  readonly remote = true;
  readonly isDiscovered: boolean;
  readonly #pool: Pool;
  readonly #headers: Record<string, string>;

  constructor(url: URL, { secret, foundBy }: Contact = {}) {
    this.name = url.origin;
    this.isDiscovered = foundBy !== undefined;
    // undici takes the name that a certificate must have from the Host.
    this.#headers = { host: (foundBy ?? url).host, 'content-type': FRAGMENT_CONTENT_TYPE, ...secretHeader(secret) };
    // Health checks and the query's own timeout bound a request.
    this.#pool = new Pool(url.origin, {
      headersTimeout: 0,
      bodyTimeout: 0,
      keepAliveTimeout: 60_000,
      connectTimeout: CONNECT_MILLISECONDS,
    });
  }

  async *run(request: FragmentRequest, stats: ReadStats, signal: AbortSignal): AsyncIterable<Batch> {
    let done = false;
    try {
      const reply = await this.#request(FRAGMENT_PATH, serialize(request), signal);
      for await (const { kind, payload } of decodeFrames(reply)) {
        if (kind === 'batch') {
          yield { ...decodeBatch(payload, request.fragment.outputs), spare: [payload.buffer as ArrayBuffer] };
          continue;
        }
        const message = JSON.parse(String(payload));
        if (kind === 'failed') throw GrebeError.fromJSON(message);
        addReadStats(stats, message as ReadStats);
        done = true;
      }
      if (!done) throw new Error('its reply was cut short');
    } catch (error) {
      throw this.#failure(error);
    }
  }

  async write(job: WriteJob, signal?: AbortSignal): Promise<JobResult> {
    try {
      return deserialize(await (await this.#request(JOB_PATH, serialize(job), signal)).bytes());
    } catch (error) {
      throw this.#failure(error);
    }
  }

  async status(signal?: AbortSignal): Promise<BackendStatus> {
    try {
      return (await (await this.#request(STATUS_PATH, null, signal)).json()) as BackendStatus;
    } catch (error) {
      throw this.#failure(error);
    }
  }

  async #request(path: string, body: Buffer | null, signal?: AbortSignal): Promise<Dispatcher.ResponseData['body']> {
    const reply = await this.#pool.request({
      method: body ? 'POST' : 'GET',
      path,
      headers: this.#headers,
      body,
      signal,
    });
    if (reply.statusCode === 200) return reply.body;
    const { error } = (await reply.body.json().catch(() => ({}))) as { error?: ErrorBody };
    // Only a job's failure is the statement's. A refused secret or path is the cluster's.
    if (error?.code && path === JOB_PATH && error.code !== 'UNAUTHENTICATED') throw GrebeError.fromJSON(error);
    throw new Error(`it answered ${reply.statusCode} ${error?.message ?? ''}`);
  }

  #failure(error: unknown): GrebeError {
    if (error instanceof GrebeError) return error;
    const message = `Backend ${this.name} failed: ${messageOf(error)}. Check that it is running, then try again.`;
    return new GrebeError('BACKEND_UNAVAILABLE', message, { cause: error });
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }
}
