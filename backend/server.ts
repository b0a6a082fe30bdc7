import { deserialize, serialize } from 'node:v8';
import type { FastifyInstance } from 'fastify';
import { compactBatch } from '../core/columns/batch.ts';
import { GrebeError } from '../core/errors.ts';
import { cancelOnHangUp, sendChunks } from '../core/http/send.ts';
import { createServer } from '../core/http/server.ts';
import { GiB } from '../core/limits.ts';
import { emptyReadStats } from '../core/read-stats.ts';
import { type Chunk, spareChunks } from '../core/spare-buffers.ts';
import { encodeBatch } from '../core/wire/arrow.ts';
import { encodeFrame } from '../core/wire/frames.ts';
import { JOB_PATH, type JobRunner, type WriteJob } from '../lake-writer/jobs/job.ts';
import { type Backend, FRAGMENT_CONTENT_TYPE, FRAGMENT_PATH, type FragmentRequest } from '../optimizer/fragment.ts';

/** A request may describe every file of a large table, or hold a buffer of rows. */
const FRAGMENT_BYTES = 1 * GiB;

export function backendServer(backend: Backend & JobRunner): FastifyInstance {
  const server = createServer(() => backend.isReady());
  server.removeAllContentTypeParsers();
  server.addContentTypeParser(FRAGMENT_CONTENT_TYPE, { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  server.post<{ Body: Buffer }>(FRAGMENT_PATH, { bodyLimit: FRAGMENT_BYTES }, (request, reply) =>
    sendChunks(reply, FRAGMENT_CONTENT_TYPE, replyFrames(backend, request.body, cancelOnHangUp(reply).signal)),
  );
  server.post<{ Body: Buffer }>(JOB_PATH, { bodyLimit: FRAGMENT_BYTES }, async (request, reply) =>
    reply.type(FRAGMENT_CONTENT_TYPE).send(serialize(await backend.write(compacted(deserialize(request.body))))),
  );
  server.addHook('onClose', () => backend.close());
  return server;
}

/** Deserialized columns are views of the whole request, all of which would go to the thread with each. */
function compacted(job: WriteJob): WriteJob {
  return job.kind === 'flush' ? { ...job, batches: job.batches.map(compactBatch) } : job;
}

async function* replyFrames(backend: Backend, body: Buffer, signal: AbortSignal): AsyncIterable<Chunk> {
  const stats = emptyReadStats();
  try {
    for await (const batch of backend.run(deserialize(body) as FragmentRequest, stats, signal)) {
      yield* encodeFrame('batch', encodeBatch(batch));
      yield* spareChunks(batch);
    }
    yield* encodeFrame('done', [Buffer.from(JSON.stringify(stats))]);
  } catch (error) {
    yield* encodeFrame('failed', [Buffer.from(JSON.stringify(GrebeError.logged(error)))]);
  }
}
