import { serialize } from 'node:v8';
import { workerData } from 'piscina';
import { type ErrorBody, GrebeError } from '../core/errors.ts';
import { MiB } from '../core/limits.ts';
import { ReadCache } from '../lake-reader/cache.ts';
import { MountedStorage } from '../lake-reader/storage/mounts.ts';
import { openStorage } from '../lake-reader/storage/open.ts';
import type { WriteJob } from '../lake-writer/jobs/job.ts';
import { runJob } from '../lake-writer/jobs/run-job.ts';

/** The key columns that successive upserts look through, and the current pages of a merge's inputs. */
const CACHE_BYTES = 128 * MiB;

const lake = {
  storage: new MountedStorage(openStorage(workerData.warehouse), workerData.allowedWarehouses),
  cache: new ReadCache(CACHE_BYTES),
};

/** The result is serialized, because a plain clone would turn the Buffers of its manifest records into Uint8Arrays. */
export type WriteReply = Readonly<{ result: Uint8Array }> | Readonly<{ error: ErrorBody }>;

export default async function write(job: WriteJob): Promise<WriteReply> {
  try {
    return { result: serialize(await runJob(lake, job)) };
  } catch (thrown) {
    return { error: GrebeError.logged(thrown).toJSON() };
  }
}
