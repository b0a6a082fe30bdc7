import { damagedFile, decoding, GrebeError } from '../../core/errors.ts';
import {
  directoryBytes,
  expectField,
  IVF_COMMON_FIELDS,
  IVF_HEADER_BYTES,
  IVF_VERSION,
  type IvfHeader,
  viewOf,
} from '../formats/ivf-file.ts';
import type { Load } from '../loads.ts';
import { readAhead, readRange, type Storage } from '../storage/storage.ts';
import type { Arena } from './arena.ts';
import type { IndexKind } from './index-kind.ts';
import { type IndexHome, IvfIndex } from './ivf-index.ts';
import type { IndexSource } from './request.ts';

/** Finds open indexes by their source, and opens the others. */
export class IndexCache {
  readonly #home: IndexHome;
  readonly #kinds: readonly IndexKind[];

  constructor(storage: Storage, arena: Arena, kinds: readonly IndexKind[]) {
    this.#home = { storage, arena, resident: new Map() };
    this.#kinds = kinds;
  }

  /** Calls `use` while the index's centroids are resident: at once if they are, or else from the load returned. */
  withCentroids(source: IndexSource, use: (index: IvfIndex) => void): Load | null {
    const index = this.#home.resident.get(source.path);
    if (!index || index.fileSize !== source.fileSize || index.rowCount !== source.rowCount) {
      return this.#open(source, use);
    }
    if (!index.hasCentroids) return index.loadCentroids(() => use(index));
    use(index);
    return null;
  }

  /** Starts to read the centroids of an index that will be searched. */
  async expect(path: string, fileSize: number): Promise<void> {
    const { storage, resident } = this.#home;
    if (resident.has(path)) return;
    const start = viewOf(await readRange(storage, path, 0, IVF_HEADER_BYTES));
    const header = this.#kindOf(path, start).decodeHeader(start);
    readAhead(storage, path, IVF_HEADER_BYTES, Math.min(directoryBytes(header), fileSize));
  }

  #open(source: IndexSource, use: (index: IvfIndex) => void): Load {
    const { storage } = this.#home;
    const fetch = async (): Promise<() => void> => {
      const start = viewOf(await readRange(storage, source.path, 0, IVF_HEADER_BYTES));
      const kind = this.#kindOf(source.path, start);
      const header = decoding(source.path, () => checked(kind.decodeHeader(start), source));
      const directory = await readRange(storage, source.path, IVF_HEADER_BYTES, directoryBytes(header));
      return () => use(new IvfIndex(this.#home, source, kind, header, directory));
    };
    // The header is still unread, so this is the share that centroids typically have.
    return { bytes: source.fileSize / 64, fetch };
  }

  #kindOf(path: string, header: DataView): IndexKind {
    const magic = header.getUint32(IVF_COMMON_FIELDS.magic, true);
    const version = header.getUint32(IVF_COMMON_FIELDS.version, true);
    const kind = this.#kinds.find((each) => each.magic === magic);
    if (kind && version === IVF_VERSION) return kind;
    const name = String.fromCharCode(magic >>> 24, (magic >>> 16) & 255, (magic >>> 8) & 255, magic & 255);
    if (!/^[A-Z0-9]{4}$/.test(name)) throw damagedFile(path, 'it does not start as a vector index does');
    const supported = this.#kinds.map((each) => each.name).join(' or ');
    throw new GrebeError(
      'UNSUPPORTED',
      `${path} is a vector index of format ${name} version ${version}, which Grebe cannot search. ` +
        `Rebuild it as ${supported}, or set use_vector_index = false.`,
    );
  }
}

function checked(header: IvfHeader, { fileSize, rowCount }: IndexSource): IvfHeader {
  expectField('vector count', header.vectorCount, 0, rowCount);
  if (IVF_HEADER_BYTES + directoryBytes(header) > fileSize) throw new Error('its centroids would run past its end');
  return header;
}
