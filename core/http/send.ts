import type { OutgoingHttpHeaders } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { FastifyReply } from 'fastify';
import { GrebeError } from '../errors.ts';
import { MiB } from '../limits.ts';
import { errorFields, log } from '../log.ts';
import { pauseUntil } from '../pause.ts';
import { type Chunk, freeBuffers } from '../spare-buffers.ts';

/** A body up to this size is sent in one write, and an error met while making it still gets its own status. */
const BUFFERED_BYTES = 1 * MiB;

/** Sends a body, streaming a long one with back-pressure. If that fails midway the connection is cut, not ended. */
export async function sendChunks(
  reply: FastifyReply,
  contentType: string,
  body: AsyncIterable<Chunk>,
  signal: AbortSignal,
): Promise<FastifyReply> {
  const chunks = body[Symbol.asyncIterator]();
  const head: Uint8Array[] = [];
  for (let size = 0; size <= BUFFERED_BYTES; ) {
    const { done, value } = await chunks.next();
    if (done) return reply.type(contentType).send(Buffer.concat(head));
    head.push(value);
    size += value.length;
  }
  const { raw } = reply.type(contentType).hijack();
  const pause = pauseUntil(signal);
  async function* all(): AsyncIterable<Uint8Array> {
    try {
      yield* head.splice(0);
      for await (const chunk of { [Symbol.asyncIterator]: () => chunks }) {
        if (chunk.spare) raw.write(chunk, () => freeBuffers(chunk.spare!));
        else yield chunk;
        // A client that keeps up would otherwise have the thread to itself.
        await pause();
      }
    } finally {
      await chunks.return?.();
    }
  }
  raw.writeHead(200, reply.getHeaders() as OutgoingHttpHeaders);
  // A client that has stopped reading must not hold a statement that was killed or has timed out.
  await pipeline(all(), raw, { signal }).catch((thrown) => {
    raw.destroy();
    // The client cannot be told the cause any more.
    const error = GrebeError.from(signal.reason ?? thrown);
    if (error.code !== 'CANCELLED') log.warn(errorFields(error), 'a reply was cut');
  });
  return reply;
}

/** Aborts if the client hangs up before its reply is complete. */
export function cancelOnHangUp({ raw }: FastifyReply): AbortController {
  const controller = new AbortController();
  raw.once('close', () => {
    if (!raw.writableFinished) controller.abort(new GrebeError('CANCELLED', 'The client hung up.'));
  });
  return controller;
}
