import { hash, randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { GrebeError } from '../../core/errors.ts';
import { MiB } from '../../core/limits.ts';
import { ROLES, type Role, type User } from './roles.ts';

// A users file has one `name:role:verifier` a line. A verifier is `scrypt:salt:key` for a password, or `token:sha256`
// for a token, which is random and so needs no slow hash. Both are in base64url, so no shell or Compose file expands them.

export type Account = User & Readonly<{ verifier: string }>;

/** OWASP's setting for 32 MiB. */
const SCRYPT = { N: 2 ** 15, r: 8, p: 3, maxmem: 64 * MiB };
const KEY_BYTES = 32;
const NAME = /^[\w.@-]{1,64}$/;
const VERIFIER = /^(scrypt:[\w-]{22}|token):[\w-]{43}$/;

function derive(password: string, salt: string): Promise<Buffer> {
  return new Promise((resolve, reject) =>
    scrypt(password.normalize(), salt, KEY_BYTES, SCRYPT, (error, key) => (error ? reject(error) : resolve(key))),
  );
}

export async function passwordVerifier(password: string): Promise<string> {
  const salt = randomBytes(16).toString('base64url');
  return `scrypt:${salt}:${(await derive(password, salt)).toString('base64url')}`;
}

export function tokenVerifier(token: string): string {
  return `token:${hash('sha256', token, 'base64url')}`;
}

/** It takes as long without a verifier, so that the time does not tell which users exist. */
export async function matchesPassword(verifier: string | undefined, password: string): Promise<boolean> {
  const [, salt = '', key] = verifier?.split(':') ?? [];
  const derived = await derive(password, salt);
  return key !== undefined && timingSafeEqual(derived, Buffer.from(key, 'base64url'));
}

export function accountLine({ name, role, verifier }: Account): string {
  if (NAME.test(name)) return `${name}:${role}:${verifier}`;
  throw new GrebeError(
    'INVALID_ARGUMENT',
    `${JSON.stringify(name)} cannot name a user. Use up to 64 letters, digits and _.@-`,
  );
}

/** An error names the line but does not quote it, since it may hold a password written by mistake. */
export function parseAccounts(text: string, file: string): Account[] {
  const withPassword = new Set<string>();
  return text.split('\n').flatMap((written, at) => {
    const line = written.trim();
    if (line === '' || line.startsWith('#')) return [];
    const [name = '', role, ...rest] = line.split(':');
    const verifier = rest.join(':');
    const refuse = (problem: string): GrebeError =>
      new GrebeError('INVALID_ARGUMENT', `Line ${at + 1} of ${file} ${problem}`);
    if (!NAME.test(name) || !ROLES.includes(role as Role) || !VERIFIER.test(verifier))
      throw refuse('is not name:role:verifier. Make it with grebe user.');
    if (verifier.startsWith('scrypt:') && withPassword.size === withPassword.add(name).size)
      throw refuse(`gives ${name} a second password. Remove one of them.`);
    return [{ name, role: role as Role, verifier }];
  });
}
