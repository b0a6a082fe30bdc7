import Fastify, { type FastifyError, type FastifyInstance, type FastifyRequest } from 'fastify';
import { collectDefaultMetrics, Histogram, Registry } from 'prom-client';
import { GrebeError, messageOf } from '../errors.ts';
import { LIMITS, MiB } from '../limits.ts';

export const LOOPBACK = '127.0.0.1';
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** Longer than undici and most other clients keep an idle connection, so that they close it first. */
const KEEP_ALIVE_MILLISECONDS = 620_000;

/** What frontends and backends share: the guard against web pages, error replies, health checks and metrics. */
export function createServer(isReady: () => Promise<boolean>): FastifyInstance {
  const server = Fastify({
    bodyLimit: LIMITS.requestBytes,
    keepAliveTimeout: KEEP_ALIVE_MILLISECONDS,
    forceCloseConnections: true,
  });
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });
  const durations = new Histogram({
    name: 'grebe_request_duration_seconds',
    help: 'Time from a request to the end of its reply',
    labelNames: ['route', 'status'],
    buckets: [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60],
    registers: [registry],
  });

  server.addHook('onRequest', (request, _reply, done) => done(foreignPage(request)));
  server.addHook('onResponse', (request, reply, done) => {
    durations.labels(request.routeOptions.url ?? 'unknown', String(reply.statusCode)).observe(reply.elapsedTime / 1000);
    done();
  });
  server.setErrorHandler((thrown: FastifyError, _request, reply) => {
    const error = asGrebeError(thrown);
    reply.status(error.status).type('application/json').send({ error: error.toJSON() });
  });
  server.setNotFoundHandler((request) => {
    throw new GrebeError(
      'NOT_FOUND',
      `There is no ${request.method} ${request.url}. Queries go to a frontend's POST /v1/sql.`,
    );
  });

  server.get('/healthz', () => ({ status: 'alive' }));
  server.get('/readyz', async () => {
    if (await isReady()) return { status: 'ready' };
    throw new GrebeError('BACKEND_UNAVAILABLE', 'A backend does not answer. Start it, or check its address.');
  });
  server.get('/metrics', (_request, reply) => {
    reply.type(registry.contentType);
    return registry.metrics();
  });
  return server;
}

/** A page on another site can reach loopback through its visitor's browser, directly or by rebinding its own name. */
function foreignPage({ headers: { host, origin } }: FastifyRequest): GrebeError | undefined {
  if (host !== undefined && !LOOPBACK_HOST.test(host)) {
    return new GrebeError(
      'FORBIDDEN',
      `This server does not answer to the name ${host}. Use ${LOOPBACK} or localhost.`,
    );
  }
  if (origin !== undefined && origin !== `http://${host}`) {
    return new GrebeError(
      'FORBIDDEN',
      `Pages from ${origin} may not use this server. Send the request from a program instead.`,
    );
  }
  return undefined;
}

function asGrebeError(thrown: FastifyError): GrebeError {
  if (thrown.code === 'FST_ERR_CTP_BODY_TOO_LARGE') {
    return new GrebeError(
      'LIMIT_EXCEEDED',
      `The request is over ${LIMITS.requestBytes / MiB} MiB. Split it into smaller ones.`,
    );
  }
  const refusedByFastify = !(thrown instanceof GrebeError) && (thrown.statusCode ?? 500) < 500;
  return refusedByFastify ? new GrebeError('BAD_REQUEST', `${messageOf(thrown)}.`) : GrebeError.logged(thrown);
}

/** Listens on loopback and returns the URL. Port 0 takes any free port. */
export async function listen(server: FastifyInstance, port: number): Promise<string> {
  try {
    return await server.listen({ host: LOOPBACK, port });
  } catch (error) {
    throw new GrebeError(
      'INVALID_ARGUMENT',
      `Cannot listen on port ${port}: ${messageOf(error)}. Choose another with --port.`,
      { cause: error },
    );
  }
}
