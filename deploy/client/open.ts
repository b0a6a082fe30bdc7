import { totalmem } from 'node:os';
import type { NodeOptions } from '../embedded.ts';
import type { Connection } from './connection.ts';

export type ConnectionOptions = Omit<NodeOptions, 'warehouse'> &
  Readonly<{
    /** A frontend, or a warehouse to open in this process. */
    target: URL | string;
  }>;

export function defaultMemory(): number {
  return Math.floor(Math.min(totalmem(), process.constrainedMemory() || totalmem()) / 2);
}

/** Loads only the kind that is used, so that a remote client does not pay for the engine. */
export async function openConnection({ target, ...options }: ConnectionOptions): Promise<Connection> {
  if (target instanceof URL) return new (await import('./remote.ts')).RemoteConnection(target);
  return (await import('./local.ts')).LocalConnection.open({ ...options, warehouse: target });
}
