import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import type { FastifyInstance } from 'fastify';
import { GrebeError, messageOf } from '../core/errors.ts';
import { isLoopback, LOOPBACK } from '../core/http/access.ts';
import { drain, type Exposure, listen } from '../core/http/server.ts';
import { log } from '../core/log.ts';
import { reportToParent } from './node-process.ts';

export type ListenOptions = Readonly<{
  port: number;
  host?: string;
  allowHost?: readonly string[];
  tlsCert?: string;
  tlsKey?: string;
  drainSeconds?: number;
}>;

/** For a server that has no credentials to ask for. */
export function requireCredentials({ host = LOOPBACK, allowHost }: ListenOptions, remedy: string): void {
  if (isLoopback(host) && !allowHost) return;
  const reach = isLoopback(host) ? 'Answering to other names' : `Listening on ${host || 'every address'}`;
  throw new GrebeError('INVALID_ARGUMENT', `${reach} would open the warehouse to anyone who can connect. ${remedy}.`);
}

export function exposureOf({ allowHost, tlsCert, tlsKey }: ListenOptions): Exposure {
  const allowedNames = allowHost?.map((name) => name.toLowerCase().replace(/:\d+$/, ''));
  if (tlsCert === undefined && tlsKey === undefined) return { allowedNames };
  try {
    if (!tlsCert || !tlsKey) throw new Error('one of its two files is not named');
    const tls = { cert: readFileSync(tlsCert), key: readFileSync(tlsKey) };
    createSecureContext(tls);
    return { allowedNames, tls };
  } catch (error) {
    throw new GrebeError(
      'INVALID_ARGUMENT',
      `Cannot set up TLS: ${messageOf(error)}. Give --tls-cert and --tls-key as PEM files.`,
    );
  }
}

/** Listens until a signal comes, then lets the requests under way finish. A second signal ends it at once. */
export async function runServer(
  role: string,
  server: FastifyInstance,
  options: ListenOptions,
  mysqlPort?: number,
): Promise<string> {
  const { host = LOOPBACK, port, drainSeconds = 0 } = options;
  const url = await listen(server, host, port);
  let isDraining = false;
  const stop = (): void => {
    if (isDraining) process.exit();
    isDraining = true;
    log.debug('draining');
    setTimeout(() => process.exit(), drainSeconds * 1000);
    drain(server).finally(() => process.exit());
  };
  process.on('SIGTERM', stop);
  // Ctrl-C reaches a child too, while its parent may still need it.
  process.on('SIGINT', process.connected && role === 'backend' ? () => {} : stop);
  reportToParent(url, mysqlPort);
  console.log(`Grebe ${role} listening on ${url}`);
  if (mysqlPort !== undefined) console.log(`MySQL protocol on port ${mysqlPort}`);
  return url;
}
