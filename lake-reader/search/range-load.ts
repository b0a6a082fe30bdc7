import type { Load } from '../loads.ts';
import { readRange, type Storage } from '../storage/storage.ts';

export function rangeLoad(
  storage: Storage,
  path: string,
  offset: number,
  bytes: number,
  use: (bytes: Uint8Array) => void,
): Load {
  const fetch = async (): Promise<() => void> => {
    const content = await readRange(storage, path, offset, bytes);
    return () => use(content);
  };
  return { bytes, fetch };
}
