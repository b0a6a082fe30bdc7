import type { Storage } from '../../lake-reader/storage/storage.ts';

/** A temporary file or directory that a crash left behind, or Hadoop's checksum file. */
const LEFTOVER = /\/\.[^/]+\.(tmp|crc)$/;

export async function isDirectory(storage: Storage, path: string): Promise<boolean> {
  return (await storage.list(path)).length > 0 || (await storage.version(`${path}/`)) !== null;
}

/** Whether removing `path`, which exists, could lose something. */
export async function holdsData(storage: Storage, path: string): Promise<boolean> {
  if (LEFTOVER.test(path)) return false;
  return !(await isDirectory(storage, path)) || (await storage.walk(path)).some((file) => !LEFTOVER.test(file.path));
}
