import { constants, existsSync, realpathSync, type Stats, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { GrebeError, messageOf } from '../../core/errors.ts';
import { LOCAL_URI } from './external-uri.ts';
import { changedObject, missingObject, type StoredObject } from './storage.ts';

/** Linux's limit. */
const LONGEST_PATH = 4096;

/** The file that a `file:` URI or an absolute path names. Null unless it lies under `root`, with its links followed. */
export function openLocalObject(root: string, uri: string): StoredObject | null {
  const named = uri.replace(LOCAL_URI, '/');
  if (!isAbsolute(named) || named.length > LONGEST_PATH || named.includes('\0')) return null;
  if (!statSync(root, { throwIfNoEntry: false })) return null;
  const realRoot = realpathSync.native(root);
  // Checked before the disk is asked, so that no answer tells whether a file elsewhere exists.
  const path = resolve(named);
  if (!isUnder(root, path) && !isUnder(realRoot, path)) return null;
  try {
    const real = realPathOf(path);
    if (!isUnder(realRoot, real)) return null;
    const status = statSync(real);
    if (!status.isFile()) throw missingObject(uri);
    const readInto = (offset: number, target: Uint8Array): Promise<void> =>
      readSameFile(real, status, offset, target).then(
        (isSame) => (isSame ? undefined : Promise.reject(changedObject(uri))),
        (error) => Promise.reject(failure(uri, error)),
      );
    return { size: status.size, version: versionOf(status), readInto };
  } catch (error) {
    throw failure(uri, error);
  }
}

export function versionOf({ ino, size, mtimeMs }: Stats): string {
  return `${ino}-${size}-${mtimeMs}`;
}

/** Of a missing file too, so that it is refused like any other behind a link that leads out. */
function realPathOf(path: string): string {
  const parent = dirname(path);
  return existsSync(path) || parent === path ? realpathSync.native(path) : join(realPathOf(parent), basename(path));
}

function isUnder(directory: string, path: string): boolean {
  return path.startsWith(directory.endsWith(sep) ? directory : directory + sep);
}

/** False if the path has come to name another file, as it would if a link were put in its way. */
async function readSameFile(path: string, checked: Stats, offset: number, target: Uint8Array): Promise<boolean> {
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const status = await file.stat();
    if (status.dev !== checked.dev || versionOf(status) !== versionOf(checked)) return false;
    for (let filled = 0; filled < target.length; ) {
      const { bytesRead } = await file.read(target, filled, target.length - filled, offset + filled);
      if (bytesRead === 0) return false;
      filled += bytesRead;
    }
    return true;
  } finally {
    await file.close();
  }
}

export const ABSENT: ReadonlySet<string> = new Set(['ENOENT', 'ENOTDIR', 'ENAMETOOLONG']);

function failure(uri: string, error: unknown): GrebeError {
  if (error instanceof GrebeError) return error;
  if (ABSENT.has((error as NodeJS.ErrnoException).code ?? '')) return missingObject(uri);
  const message = `Cannot read ${JSON.stringify(uri)}: ${messageOf(error)}. Check the disk and the file's permissions.`;
  return new GrebeError('STORAGE_ERROR', message, { cause: error });
}
