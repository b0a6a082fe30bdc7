// What `import .. from 'grebe'` gives.

import { GrebeError } from '../../core/errors.ts';
import { MiB } from '../../core/limits.ts';
import { withCredentials } from '../client/credentials.ts';
import { defaultMemory, openConnection } from '../client/open.ts';
import { Session } from '../client/session.ts';
import { SessionClient } from './client.ts';
import type { Client, ConnectOptions, OpenOptions } from './types.ts';

export { type ErrorCode, GrebeError } from '../../core/errors.ts';
export type * from './types.ts';

const LEAST_BYTES = 64 * MiB;

/** Runs Grebe in this process, on a directory or an s3:// path. */
export async function open(warehouse: string, options: OpenOptions = {}): Promise<Client> {
  const { database, settings, memory = defaultMemory(), ...others } = options;
  if (typeof warehouse !== 'string' || warehouse === '' || /^https?:/.test(warehouse))
    throw new GrebeError(
      'INVALID_ARGUMENT',
      'open() takes a directory or an s3:// path. For a server, call connect().',
    );
  requireWhole('memory', memory, LEAST_BYTES);
  requireWhole('cacheSize', others.cacheSize, LEAST_BYTES);
  requireWhole('threads', others.threads, 1);
  // A server's notes on slow statements do not belong in another program's output.
  (await import('../../core/log.ts')).log.level = process.env.GREBE_LOG_LEVEL ?? 'error';
  const connection = await openConnection({ ...others, memory, target: warehouse });
  return new SessionClient(new Session(connection, { database, settings }));
}

/** A client of `grebe serve` or `grebe frontend`. The server is first reached by the first statement. */
export async function connect(url: string | URL, options: ConnectOptions = {}): Promise<Client> {
  const { database, settings } = options;
  if (!/^https?:\/\//.test(String(url)) || !URL.canParse(String(url))) {
    const remedy = 'For a warehouse, call open().';
    throw new GrebeError('INVALID_ARGUMENT', `connect() takes a URL such as http://127.0.0.1:8030. ${remedy}`);
  }
  const connection = await openConnection({ target: withCredentials(new URL(url), options), memory: 0 });
  return new SessionClient(new Session(connection, { database, settings }));
}

function requireWhole(name: string, value: number | undefined, least: number): void {
  if (value === undefined || (Number.isSafeInteger(value) && value >= least)) return;
  throw new GrebeError('INVALID_ARGUMENT', `The option ${name} is ${value}. Give a whole number of ${least} or more.`);
}
