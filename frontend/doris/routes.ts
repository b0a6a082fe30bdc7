import type { FastifyInstance } from 'fastify';
import type { Engine } from '../engine.ts';
import type { QueryRoute } from './query.ts';
import type { StreamLoadRoute } from './stream-load.ts';

/** The two HTTP calls that Doris's scripts make. Each loads on first use. */
export function dorisRoutes(engine: Engine): (scope: FastifyInstance) => Promise<void> {
  return async (scope) => {
    scope.post<QueryRoute>('/api/query/:catalog/:database', async (request, reply) =>
      (await import('./query.ts')).answerQuery(engine, request, reply),
    );
    scope.register(async (streamed) => {
      streamed.removeAllContentTypeParsers();
      streamed.addContentTypeParser('*', (_request, _body, done) => done(null));
      streamed.put<StreamLoadRoute>('/api/:database/:table/_stream_load', async (request, reply) =>
        (await import('./stream-load.ts')).streamLoad(engine, request, reply),
      );
    });
  };
}
