import { serialize } from 'node:v8';
import { workerData } from 'piscina';
import type { ErrorBody } from '../core/errors.ts';
import { loggedError } from '../core/log.ts';
import type { WriteJob } from '../lake-writer/jobs/job.ts';
import { runJob } from '../lake-writer/jobs/run-job.ts';
import { openLake } from './open-lake.ts';

// What a merge reads is about to be replaced, so it stays out of the disk cache.
const lake = await openLake(workerData, workerData.cacheBytes, null);

/** The result is serialized, because a plain clone would turn the Buffers of its manifest records into Uint8Arrays. */
export type WriteReply = Readonly<{ result: Uint8Array }> | Readonly<{ error: ErrorBody }>;

export default async function write(job: WriteJob): Promise<WriteReply> {
  try {
    return { result: serialize(await runJob(lake, job)) };
  } catch (thrown) {
    return { error: loggedError(thrown).toJSON() };
  }
}
