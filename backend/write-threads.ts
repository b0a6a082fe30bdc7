import { createRequire } from 'node:module';
import { deserialize } from 'node:v8';
import { Piscina } from 'piscina';
import { buffersOf } from '../core/columns/batch.ts';
import { GrebeError } from '../core/errors.ts';
import { MiB } from '../core/limits.ts';
import { loggedError } from '../core/log.ts';
import type { JobResult, JobRunner, WriteJob } from '../lake-writer/jobs/job.ts';
import { POOL_OPTIONS } from './pool-options.ts';
import type { LakeOptions } from './task.ts';
import type { WriteReply } from './write-worker.ts';

const IDLE_MILLISECONDS = 60_000;
/** The key columns that successive upserts look through, and the current pages of a merge's inputs. */
const CACHE_BYTES = 128 * MiB;

/** Threads of their own for write jobs, so that a long index build keeps no query waiting. They end when idle. */
export class WriteThreads implements JobRunner {
  readonly #pool: Piscina<WriteJob, WriteReply>;

  constructor(count: number, lake: LakeOptions, backendCacheBytes: number) {
    this.#pool = new Piscina({
      filename: createRequire(import.meta.url).resolve('#write-worker'),
      workerData: { ...lake, cacheBytes: Math.min(CACHE_BYTES, backendCacheBytes / 8 / count) },
      minThreads: 0,
      // One may be taken by a background merge.
      maxThreads: Math.max(2, count),
      // Jobs make buffers, not objects, and V8's own size would cost each thread 48 MiB.
      resourceLimits: { maxYoungGenerationSizeMb: 12 },
      idleTimeout: IDLE_MILLISECONDS,
      ...POOL_OPTIONS,
      // An idle thread must still see its connections close.
      atomics: 'disabled',
    });
    this.#pool.on('error', (error) => loggedError(error));
  }

  async write(job: WriteJob): Promise<JobResult> {
    const reply = await this.#pool.run(job, { transferList: 'batches' in job ? buffersOf(job.batches) : [] });
    if ('error' in reply) throw GrebeError.fromJSON(reply.error);
    return deserialize(reply.result);
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }
}
