import { closeSync, openSync, readdirSync, readFileSync, readSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { damagedFile, GrebeError, messageOf } from '../../core/errors.ts';
import type { Storage } from './storage.ts';

const LEAVES_ROOT = /(^|[/\\])\.\.([/\\]|$)|\0/;
const ABSENT = new Set(['ENOENT', 'ENOTDIR', 'ENAMETOOLONG']);

/** A warehouse on a local disk. Its calls block: the page cache answers sooner than a trip through libuv's threads. */
export class LocalStorage implements Storage {
  readonly #root: string;

  constructor(root: string) {
    this.#root = resolve(root);
  }

  async read(path: string): Promise<Uint8Array> {
    return this.#access(path, (file) => readFileSync(file), missingFile);
  }

  async readInto(path: string, offset: number, target: Uint8Array): Promise<void> {
    const fill = (file: string): void => {
      const descriptor = openSync(file, 'r');
      try {
        for (let filled = 0; filled < target.length; ) {
          const count = readSync(
            descriptor,
            target,
            filled,
            Math.min(target.length - filled, 2 ** 30),
            offset + filled,
          );
          if (count === 0) throw damagedFile(path, `it ends before byte ${offset + target.length}`);
          filled += count;
        }
      } finally {
        closeSync(descriptor);
      }
    };
    this.#access(path, fill, missingFile);
  }

  async version(path: string): Promise<string | null> {
    const identify = (file: string): string | null => {
      const status = statSync(file, { throwIfNoEntry: false });
      return status ? `${status.ino}-${status.size}-${status.ctimeMs}` : null;
    };
    return this.#access(path, identify, () => null);
  }

  async list(directory: string): Promise<string[]> {
    return this.#access(
      directory,
      (file) => readdirSync(file),
      () => [],
    );
  }

  #access<T>(path: string, action: (file: string) => T, whenAbsent: (path: string) => T): T {
    if (LEAVES_ROOT.test(path)) {
      throw new GrebeError(
        'FORBIDDEN',
        `${JSON.stringify(path)} lies outside the warehouse. Only files inside it can be read.`,
      );
    }
    try {
      return action(`${this.#root}/${path}`);
    } catch (error) {
      if (error instanceof GrebeError) throw error;
      if (ABSENT.has((error as NodeJS.ErrnoException).code ?? '')) return whenAbsent(path);
      const message = `Cannot read ${path}: ${messageOf(error)}. Check the disk and the warehouse's permissions.`;
      throw new GrebeError('STORAGE_ERROR', message, { cause: error });
    }
  }
}

function missingFile(path: string): never {
  const remedy = 'If its snapshot has just expired, run the query again; otherwise restore the file.';
  throw new GrebeError('MISSING_FILE', `${path} is missing from the warehouse. ${remedy}`);
}
