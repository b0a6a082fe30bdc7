import { randomBytes } from 'node:crypto';
import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { GrebeError } from '../../core/errors.ts';
import { accountLine, passwordVerifier, tokenVerifier } from '../../frontend/access/credentials.ts';
import type { Role } from '../../frontend/access/roles.ts';

/** Prints a line for a users file. A new token goes to standard error, so that it does not land in that file. */
export async function user(
  name: string,
  { role, newToken }: Readonly<{ role: Role; newToken?: boolean }>,
): Promise<void> {
  const token = newToken ? `grebe_${randomBytes(32).toString('base64url')}` : null;
  const verifier = token ? tokenVerifier(token) : await passwordVerifier(await readPassword());
  console.log(accountLine({ name, role, verifier }));
  if (token) console.error(`The token, which cannot be shown again: ${token}`);
}

async function readPassword(): Promise<string> {
  const terminal = process.stdin.isTTY === true;
  const silence = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output: silence, terminal });
  if (terminal) process.stderr.write('Password: ');
  const { value: password } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (terminal) process.stderr.write('\n');
  if (password) return password;
  throw new GrebeError('INVALID_ARGUMENT', 'The password is empty. Type one, or give it on standard input.');
}
