import { deserialize, serialize } from 'node:v8';
import { Pool } from 'undici';
import type { Batch } from '../../core/columns/batch.ts';
import { type ErrorBody, GrebeError, messageOf } from '../../core/errors.ts';
import type { ReadStats } from '../../core/read-stats.ts';
import { addReadStats } from '../../core/read-stats.ts';
import { decodeBatch } from '../../core/wire/arrow.ts';
import { decodeFrames } from '../../core/wire/frames.ts';
import { JOB_PATH, type JobResult, type JobRunner, type WriteJob } from '../../lake-writer/jobs/job.ts';
import { type Backend, FRAGMENT_CONTENT_TYPE, FRAGMENT_PATH, type FragmentRequest } from '../../optimizer/fragment.ts';

const READY_TIMEOUT_MILLISECONDS = 2000;
const HEADERS = { 'content-type': FRAGMENT_CONTENT_TYPE };

export class RemoteBackend implements Backend, JobRunner {
  readonly name: string;
  readonly remote = true;
  readonly #pool: Pool;

  constructor(url: URL) {
    this.name = url.origin;
    // The query's own timeout bounds a request.
    this.#pool = new Pool(url.origin, { headersTimeout: 0, bodyTimeout: 0, keepAliveTimeout: 60_000 });
  }

  async *run(request: FragmentRequest, stats: ReadStats, signal: AbortSignal): AsyncIterable<Batch> {
    let done = false;
    try {
      const reply = await this.#pool.request({
        method: 'POST',
        path: FRAGMENT_PATH,
        headers: HEADERS,
        body: serialize(request),
        signal,
      });
      if (reply.statusCode !== 200)
        throw new Error(`it answered ${reply.statusCode} ${(await reply.body.text()).slice(0, 200)}`);
      for await (const { kind, payload } of decodeFrames(reply.body)) {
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

  async write(job: WriteJob): Promise<JobResult> {
    try {
      const reply = await this.#pool.request({
        method: 'POST',
        path: JOB_PATH,
        headers: HEADERS,
        body: serialize(job),
      });
      if (reply.statusCode !== 200)
        throw GrebeError.fromJSON(((await reply.body.json()) as { error: ErrorBody }).error);
      return deserialize(await reply.body.bytes());
    } catch (error) {
      throw this.#failure(error);
    }
  }

  #failure(error: unknown): GrebeError {
    if (error instanceof GrebeError) return error;
    const message = `Backend ${this.name} failed: ${messageOf(error)}. Check that it is running, then try again.`;
    return new GrebeError('BACKEND_UNAVAILABLE', message, { cause: error });
  }

  async isReady(): Promise<boolean> {
    try {
      const reply = await this.#pool.request({
        method: 'GET',
        path: '/readyz',
        signal: AbortSignal.timeout(READY_TIMEOUT_MILLISECONDS),
      });
      await reply.body.dump();
      return reply.statusCode === 200;
    } catch {
      return false;
    }
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }
}
