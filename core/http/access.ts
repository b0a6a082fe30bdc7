import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { GrebeError } from '../errors.ts';

export const LOOPBACK = '127.0.0.1';
const LOOPBACK_NAME = /^(127(\.\d+){3}|localhost|\[?::1\]?)$/i;

export function isLoopback(host: string): boolean {
  return LOOPBACK_NAME.test(host);
}

/** A page on another site can reach a server through its visitor's browser, directly or by rebinding its own name. */
export function foreignPage(
  { host, origin }: IncomingHttpHeaders,
  allowedNames: readonly string[] | 'any',
): GrebeError | undefined {
  const name = host?.replace(/:\d+$/, '').toLowerCase();
  if (name !== undefined && allowedNames !== 'any' && !isLoopback(name) && !allowedNames.includes(name)) {
    const remedy = `Use ${LOOPBACK} or localhost, or start it with --allow-host.`;
    return new GrebeError('FORBIDDEN', `This server does not answer to the name ${host}. ${remedy}`);
  }
  // A proxy may have taken TLS off, so either scheme will do.
  if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`) {
    const remedy = 'Send the request from a program instead.';
    return new GrebeError('FORBIDDEN', `Pages from ${origin} may not use this server. ${remedy}`);
  }
  return undefined;
}

/** The header by which a frontend proves itself to backends. */
export function secretHeader(secret: string | undefined): Record<string, string> {
  return secret === undefined ? {} : { authorization: `Bearer ${secret}` };
}

export function secretCheck(secret: string): (authorization: string | undefined) => void {
  const expected = hash('sha256', secretHeader(secret).authorization!, 'buffer');
  return (authorization = '') => {
    if (timingSafeEqual(hash('sha256', authorization, 'buffer'), expected)) return;
    throw new GrebeError('UNAUTHENTICATED', "The cluster secret is not this backend's. Give every node the same one.");
  };
}
