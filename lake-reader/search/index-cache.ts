import { damagedFile, decoding, GrebeError } from '../../core/errors.ts';
import { viewOf } from '../formats/bytes.ts';
import {
  DISKANN_MAGIC,
  directoryBytes,
  expectField,
  IVF_COMMON_FIELDS,
  IVF_HEADER_BYTES,
  IVF_VERSION,
  type IvfHeader,
} from '../formats/ivf-file.ts';
import type { Load } from '../loads.ts';
import { readAhead, readRange, type Storage } from '../storage/storage.ts';
import type { Arena } from './arena.ts';
import { flatKind } from './flat-kind.ts';
import type { GraphSearch } from './graph-search.ts';
import type { IndexKind } from './index-kind.ts';
import { type IndexHome, IvfIndex } from './ivf-index.ts';
import type { IndexSource } from './request.ts';
import { RqKind } from './rq-kind.ts';
import type { Scan } from './scan.ts';

/** Finds open indexes by their source, and opens the others. */
export class IndexCache {
  /** The kinds of all the IVF indexes that have been opened, and perhaps others. */
  readonly kinds: IndexKind[];
  /** Set once a DiskANN file has been met. */
  graphs: GraphSearch | null = null;
  readonly #home: IndexHome;
  readonly #scan: Scan;
  /** Their code is loaded when a file first needs it. */
  #rarerKinds: Promise<unknown> | null = null;

  constructor(storage: Storage, arena: Arena, scan: Scan) {
    this.#home = { storage, arena, resident: new Map() };
    this.#scan = scan;
    this.kinds = [new RqKind(arena, scan), flatKind(arena, scan)];
  }

  /**
   * Calls `use` while the index's centroids are resident: at once if they are, or else from the load returned. For a
   * DiskANN file, which is for `graphs` to search, it is given null.
   */
  withCentroids(source: IndexSource, use: (index: IvfIndex | null) => void): Load | null {
    const index = this.#home.resident.get(source.path);
    if (!index && this.graphs?.holds(source.path)) {
      use(null);
      return null;
    }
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
    if (resident.has(path) || this.graphs?.holds(path)) return;
    const start = viewOf(await readRange(storage, path, 0, IVF_HEADER_BYTES));
    if (isGraph(start)) return;
    const header = (await this.#kindOf(path, start)).decodeHeader(start);
    readAhead(storage, path, IVF_HEADER_BYTES, Math.min(directoryBytes(header), fileSize));
  }

  #open(source: IndexSource, use: (index: IvfIndex | null) => void): Load {
    const { storage, arena } = this.#home;
    const fetch = async (): Promise<() => void> => {
      const start = viewOf(await readRange(storage, source.path, 0, IVF_HEADER_BYTES));
      if (isGraph(start)) {
        const { GraphSearch } = await import('./graph-search.ts');
        this.graphs ??= new GraphSearch(storage, arena, this.#scan);
        return () => use(null);
      }
      const kind = await this.#kindOf(source.path, start);
      const header = decoding(source.path, () => checked(kind.decodeHeader(start), source));
      const directory = await readRange(storage, source.path, IVF_HEADER_BYTES, directoryBytes(header));
      return () => use(new IvfIndex(this.#home, source, kind, header, directory));
    };
    // The header is still unread, so this is the share that centroids typically have.
    return { bytes: source.fileSize / 64, fetch };
  }

  async #kindOf(path: string, header: DataView): Promise<IndexKind> {
    const magic = header.getUint32(IVF_COMMON_FIELDS.magic, true);
    const version = header.getUint32(IVF_COMMON_FIELDS.version, true);
    if (!this.kinds.some((each) => each.magic === magic)) {
      this.#rarerKinds ??= import('./coded-kinds.ts').then(({ codedKinds }) =>
        this.kinds.push(...codedKinds(this.#home.arena, this.#scan)),
      );
      await this.#rarerKinds;
    }
    const suits = (kind: IndexKind): boolean =>
      kind.magic === magic && (kind.suits?.(kind.decodeHeader(header)) ?? true);
    const kind = version === IVF_VERSION && decoding(path, () => this.kinds.find(suits));
    if (kind) return kind;
    const spelled = String.fromCharCode(magic >>> 24, (magic >>> 16) & 255, (magic >>> 8) & 255, magic & 255);
    const name = magic === DISKANN_MAGIC ? 'DANN' : spelled;
    if (!/^[A-Z0-9]{4}$/.test(name)) throw damagedFile(path, 'it does not start as a vector index does');
    throw new GrebeError(
      'UNSUPPORTED',
      `${path} is a vector index of format ${name} version ${version}, which Grebe cannot search. ` +
        'Rebuild it, or set use_vector_index = false.',
    );
  }
}

function isGraph(header: DataView): boolean {
  const { magic, version } = IVF_COMMON_FIELDS;
  return header.getUint32(magic, true) === DISKANN_MAGIC && header.getUint32(version, true) === IVF_VERSION;
}

function checked(header: IvfHeader, { fileSize, rowCount }: IndexSource): IvfHeader {
  expectField('vector count', header.vectorCount, 0, rowCount);
  if (IVF_HEADER_BYTES + directoryBytes(header) > fileSize) throw new Error('its centroids would run past its end');
  return header;
}
