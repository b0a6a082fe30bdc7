import type { Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { GrebeError } from '../errors.ts';
import { LIMITS } from '../limits.ts';

/** A connection past the limit is told why, once. The probes still answer on it, so that a full server is not restarted. */
export function limitConnections(server: FastifyInstance, most: number = LIMITS.httpConnections): void {
  // Node drops any beyond these, which bounds those that send nothing.
  server.server.maxConnections = 2 * most;
  const admitted = new Set<Socket>();
  server.addHook('onRequest', ({ socket, routeOptions }, reply, done) => {
    if (admitted.has(socket)) return done();
    if (admitted.size < most) {
      if (!socket.destroyed) admitted.add(socket.once('close', () => admitted.delete(socket)));
      return done();
    }
    reply.header('connection', 'close');
    if (routeOptions.url === '/healthz' || routeOptions.url === '/readyz') return done();
    done(new GrebeError('SERVER_BUSY', `The server has its ${most} connections. Close idle ones, or add a server.`));
  });
}
