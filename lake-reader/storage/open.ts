import { GrebeError } from '../../core/errors.ts';
import { LocalStorage } from './local-storage.ts';
import type { Storage } from './storage.ts';

export function openStorage(warehouse: string): Storage {
  const scheme = /^([a-z][a-z0-9+.-]+):\/\//i.exec(warehouse)?.[1];
  if (scheme)
    throw new GrebeError('UNSUPPORTED', `A warehouse on ${scheme}:// is not supported. Give a local directory.`);
  return new LocalStorage(warehouse);
}
