import type { FastifyInstance } from 'fastify';
import Negotiator from 'negotiator';
import { cancelOnHangUp, sendChunks } from '../core/http/send.ts';
import { createServer } from '../core/http/server.ts';
import type { Engine } from './engine.ts';
import { loadRoutes } from './load.ts';
import { answer, MEDIA_TYPES, type MediaType } from './replies/reply.ts';
import { parseSqlRequest } from './request.ts';

const utf8 = new TextDecoder();

export function frontendServer(engine: Engine): FastifyInstance {
  const server = createServer(() => engine.isReady());
  // The body is JSON whatever it is labelled, since `curl -d` labels it a form.
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  server.post<{ Body?: Buffer }>('/v1/sql', async (request, reply) => {
    const wanted = (new Negotiator(request).mediaType(MEDIA_TYPES) ?? MEDIA_TYPES[0]) as MediaType;
    const { mediaType, body } = await answer(
      engine,
      parseSqlRequest(utf8.decode(request.body)),
      wanted,
      cancelOnHangUp(reply),
    );
    return sendChunks(reply, mediaType === 'text/csv' ? 'text/csv; charset=utf-8' : mediaType, body);
  });
  server.register(loadRoutes(engine));
  server.addHook('onClose', () => engine.close());
  return server;
}
