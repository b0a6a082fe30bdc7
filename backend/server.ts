import { deserialize } from 'node:v8';
import type { FastifyInstance } from 'fastify';
import { GrebeError } from '../core/errors.ts';
import { cancelOnHangUp, sendChunks } from '../core/http/send.ts';
import { createServer } from '../core/http/server.ts';
import { GiB } from '../core/limits.ts';
import { encodeBatch } from '../core/wire/arrow.ts';
import { encodeFrame } from '../core/wire/frames.ts';
import { type Backend, FRAGMENT_CONTENT_TYPE, FRAGMENT_PATH, type FragmentRequest } from '../optimizer/fragment.ts';

/** A request may describe every file of a large table. */
const FRAGMENT_BYTES = 1 * GiB;

export function backendServer(backend: Backend): FastifyInstance {
  const server = createServer(() => backend.isReady());
  server.removeAllContentTypeParsers();
  server.addContentTypeParser(FRAGMENT_CONTENT_TYPE, { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  server.post<{ Body: Buffer }>(FRAGMENT_PATH, { bodyLimit: FRAGMENT_BYTES }, (request, reply) =>
    sendChunks(reply, FRAGMENT_CONTENT_TYPE, replyFrames(backend, request.body, cancelOnHangUp(reply).signal)),
  );
  server.addHook('onClose', () => backend.close());
  return server;
}

async function* replyFrames(backend: Backend, body: Buffer, signal: AbortSignal): AsyncIterable<Uint8Array> {
  const stats = { vectorBytesRead: 0 };
  try {
    for await (const batch of backend.run(deserialize(body) as FragmentRequest, stats, signal)) {
      yield* encodeFrame({ kind: 'batch', payload: encodeBatch(batch) });
    }
    yield* encodeFrame({ kind: 'done', payload: Buffer.from(JSON.stringify(stats)) });
  } catch (error) {
    yield* encodeFrame({ kind: 'failed', payload: Buffer.from(JSON.stringify(GrebeError.from(error))) });
  }
}
