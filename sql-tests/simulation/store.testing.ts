import { damagedFile } from '../../core/errors.ts';
import { missingFile, requireWithinRoot } from '../../lake-reader/storage/storage.ts';

/** The calls that change a store. */
export const CHANGES = new Set(
  'create write close abort putIfAbsent putHint makeDirectory delete deleteTree'.split(' '),
);

/** A warehouse in memory. As on a disk, a file can be seen while it is being written. Every call is one atomic step. */
export class Store {
  /** Bytes, version and time by path. */
  files = new Map();
  #directories = new Set();
  #versions = 0;

  read(path) {
    return this.readVersioned(path)?.bytes ?? missingFile(path);
  }

  readVersioned(path) {
    const file = this.files.get(path);
    return file ? { bytes: Buffer.from(file.bytes), version: file.version } : null;
  }

  readInto(path, offset, target) {
    this.readSpans(path, { offsets: [offset], places: [0], lengths: [target.length] }, target);
  }

  readSpans(path, { offsets, places, lengths }, target) {
    const { bytes } = this.files.get(path) ?? missingFile(path);
    offsets.forEach((offset, at) => {
      const end = offset + lengths[at];
      if (end > bytes.length) throw damagedFile(path, `it ends before byte ${end}`);
      target.set(bytes.subarray(offset, end), places[at]);
    });
  }

  version(path) {
    return this.files.get(path)?.version ?? (this.#directories.has(path) ? 'directory' : null);
  }

  list(directory) {
    const start = directory === '' || directory === '.' ? '' : `${directory}/`;
    const beneath = [...this.files.keys(), ...this.#directories].filter((path) => path.startsWith(start));
    return [...new Set(beneath.map((path) => path.slice(start.length).split('/')[0]))];
  }

  walk(directory) {
    return [...this.files]
      .filter(([path]) => path.startsWith(`${directory}/`))
      .map(([path, { bytes, modifiedMillis }]) => ({ path, size: bytes.length, modifiedMillis }));
  }

  create(path) {
    if (!this.putIfAbsent(path, [])) throw new Error(`The name ${path} was used before.`);
  }

  write(path, chunks) {
    // A file that was deleted while open takes writes that nobody will see.
    if (this.files.has(path)) this.putHint(path, Buffer.concat([this.files.get(path).bytes, ...chunks]));
  }

  close() {}

  abort(path) {
    this.delete(path);
  }

  putIfAbsent(path, bytes) {
    if (this.files.has(path)) return false;
    this.putHint(path, bytes);
    return true;
  }

  putHint(path, bytes) {
    requireWithinRoot(path);
    this.makeDirectory(path.replace(/\/?[^/]*$/, ''));
    this.files.set(path, { bytes: Buffer.from(bytes), version: String(++this.#versions), modifiedMillis: Date.now() });
  }

  makeDirectory(path) {
    if (path === '' || this.#directories.has(path)) return false;
    this.makeDirectory(path.replace(/\/?[^/]*$/, ''));
    this.#directories.add(path);
    return true;
  }

  delete(path) {
    this.files.delete(path);
  }

  deleteTree(directory) {
    for (const paths of [this.files, this.#directories])
      for (const path of paths.keys()) if (`${path}/`.startsWith(`${directory}/`)) paths.delete(path);
  }
}

const PLAIN_CALLS =
  'read readVersioned readInto readSpans version list walk putIfAbsent putHint makeDirectory delete deleteTree';

/** A `Storage` that makes each of its calls on a Store through `call(name, path, ...rest)`. */
export function storageThrough(call) {
  return {
    ...Object.fromEntries(PLAIN_CALLS.split(' ').map((name) => [name, (...args) => call(name, ...args)])),
    readsAhead: () => false,
    uriOf: (path) => `file:/simulated/${path}`,
    openObject: async () => null,
    async create(path) {
      await call('create', path);
      const output = {
        size: 0,
        write(...chunks) {
          output.size += chunks.reduce((sum, chunk) => sum + chunk.length, 0);
          return call('write', path, chunks);
        },
        close: () => call('close', path),
        // As in the real ones, what cannot be removed is left as an orphan.
        abort: () => call('abort', path).catch(() => {}),
      };
      return output;
    },
  };
}
