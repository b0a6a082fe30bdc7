import { createPrivateKey, type KeyObject } from 'node:crypto';
import { createSecureContext, type SecureContext } from 'node:tls';
import type { Exposure } from '../../core/http/server.ts';
import type { Users } from '../access/users.ts';

/** What a login must pass. */
export type Gate = Readonly<{
  /** Without them, everyone is an admin. */
  users: Users | null;
  tls: SecureContext | null;
  requiresTls: boolean;
  /** What a client that declines TLS encrypts its password to. */
  passwordKey: KeyObject | null;
}>;

const OWN_CERTIFICATE_MILLISECONDS = 10 * 365 * 86_400_000;

export async function openGate({ tls }: Exposure, users: Users | null): Promise<Gate> {
  if (tls || !users)
    return { users, tls: tls ? createSecureContext(tls) : null, requiresTls: tls !== undefined, passwordKey: null };
  // The MariaDB shell asks for TLS by default, and if none is offered it sends its password in the clear all the same.
  const { generate } = await import('selfsigned');
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'Grebe' }], {
    keySize: 2048,
    algorithm: 'sha256',
    notAfterDate: new Date(Date.now() + OWN_CERTIFICATE_MILLISECONDS),
  });
  return { users, tls: createSecureContext({ cert, key }), requiresTls: false, passwordKey: createPrivateKey(key) };
}
