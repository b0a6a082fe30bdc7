import type { RowMask } from '../../core/columns/row-mask.ts';
import { decoding } from '../../core/errors.ts';
import {
  centroidBytes,
  codesOffset,
  decodeIds,
  decodeListTable,
  IVF_HEADER_BYTES,
  type IvfHeader,
  listBytes,
} from '../formats/ivf-file.ts';
import type { Load } from '../loads.ts';
import { readAhead, readRange, type Storage } from '../storage/storage.ts';
import { type Arena, aligned, type Block } from './arena.ts';
import type { IndexKind } from './index-kind.ts';
import { ListMaskCache } from './list-masks.ts';
import { ListOrder } from './list-order.ts';
import type { IndexSource } from './request.ts';
import { groupsOf, rowNumberBytes, type Scan } from './scan.ts';
import { SiftedLists } from './sifted-lists.ts';

export type IvfList = {
  readonly offset: number;
  readonly count: number;
  readonly idBytes: number;
  /** Where its rows start in a ListMasks. */
  readonly firstGroup: number;
  centroidSquare: number;
  block: Block | null;
};

/** What every open index needs. An index is in `resident`, under its path, while the arena holds any part of it. */
export type IndexHome = Readonly<{ storage: Storage; arena: Arena; resident: Map<string, IvfIndex> }>;

/** An IVF file of any kind, with the parts of it that are resident. */
export class IvfIndex {
  readonly path: string;
  readonly fileSize: number;
  readonly rowCount: number;
  readonly kind: IndexKind;
  readonly header: IvfHeader;
  readonly lists: readonly IvfList[];
  readonly masks: ListMaskCache;
  readonly #home: IndexHome;
  readonly #order: ListOrder;
  readonly #sifted = new WeakMap<RowMask, SiftedLists>();
  /** Where the parts of the centroids' block begin, after the centroids themselves, and its size. */
  readonly #layout: Readonly<{ coarse: number; bounds: number; bytes: number }>;
  #orderedFor: Scan | null = null;
  #orderedSerial = 0;
  #centroids: Block | null = null;
  #blockCount = 0;

  constructor(home: IndexHome, source: IndexSource, kind: IndexKind, header: IvfHeader, directory: Uint8Array) {
    this.#home = home;
    this.path = source.path;
    this.fileSize = source.fileSize;
    this.rowCount = source.rowCount;
    this.kind = kind;
    this.header = header;
    let groups = 0;
    const extents = decoding(this.path, () => decodeListTable(header, directory, this.fileSize));
    this.lists = extents.map(({ offset, count, idBytes }) => {
      const firstGroup = groups;
      groups += groupsOf(count);
      return { offset, count, idBytes, firstGroup, centroidSquare: Number.NaN, block: null };
    });
    this.masks = new ListMaskCache(header.listCount, groups);
    this.#order = new ListOrder(header.listCount);
    const { coarseCentroidBytes, coarseQueryBytes } = home.arena.kernels;
    const coarse = aligned(centroidBytes(header));
    const bounds = coarse + aligned(coarseCentroidBytes(header.listCount, header.dimension));
    this.#layout = {
      coarse,
      bounds,
      bytes: bounds + Math.max(aligned(4 * header.listCount), coarseQueryBytes(header.dimension)),
    };
    this.#admitCentroids(directory);
  }

  get hasCentroids(): boolean {
    return this.#centroids !== null;
  }

  /** The centroids must be resident. The order holds until the next search. */
  orderLists(scan: Scan): ListOrder {
    const { arena } = this.#home;
    const { address } = this.#centroids!;
    const { dimension, listCount } = this.header;
    const { boundCentroids, squaredDistance } = arena.kernels;
    const bounds = address + this.#layout.bounds;
    arena.touch(this.#centroids!);
    boundCentroids(scan.coarseQuery, address + this.#layout.coarse, listCount, dimension, bounds);
    const { indexQuery } = scan;
    this.#order.reset(arena.ints, bounds >>> 2, (list) =>
      squaredDistance(indexQuery, address + list * dimension * 4, dimension),
    );
    this.#orderedFor = scan;
    this.#orderedSerial = scan.serial;
    return this.#order;
  }

  siftedBy(allowed: RowMask): SiftedLists {
    const sifted = this.#sifted.get(allowed) ?? new SiftedLists(this.#home.arena, this.kind, this.header, allowed);
    this.#sifted.set(allowed, sifted);
    return sifted;
  }

  loadCentroids(use: () => void): Load {
    return this.#load(IVF_HEADER_BYTES, centroidBytes(this.header), (bytes) => {
      if (!this.#centroids) this.#admitCentroids(bytes);
      use();
    });
  }

  /** A resident list's row numbers. */
  rowsOf({ block, count }: IvfList): Int32Array {
    const start = block!.address >>> 2;
    return this.#home.arena.ints.subarray(start, start + count);
  }

  /** Reads a list's row numbers without its codes. */
  loadRows(list: IvfList, use: (rows: Int32Array) => void): Load {
    return this.#load(list.offset, codesOffset(this.header, list), (bytes) => use(this.#decodeRows(list, bytes)));
  }

  /** For a list whose row numbers are being read, and whose codes will be wanted next. */
  expect(list: IvfList): void {
    readAhead(this.#home.storage, this.path, list.offset, listBytes(this.header, list));
  }

  loadList(list: IvfList, use: () => void): Load {
    return this.#load(list.offset, listBytes(this.header, list), (bytes) => {
      if (!list.block) this.#admitList(list, bytes);
      use();
    });
  }

  #load(offset: number, bytes: number, use: (bytes: Uint8Array) => void): Load {
    const fetch = async (): Promise<() => void> => {
      const content = await readRange(this.#home.storage, this.path, offset, bytes);
      return () => use(content);
    };
    return { bytes, fetch };
  }

  #decodeRows(list: IvfList, bytes: Uint8Array): Int32Array {
    return this.#decoding(() => decodeIds(this.header, list, bytes, this.rowCount));
  }

  #admitCentroids(bytes: Uint8Array): void {
    const { arena } = this.#home;
    const { dimension, listCount } = this.header;
    const size = centroidBytes(this.header);
    this.#centroids = this.#admit(this.#layout.bytes, () => {
      // The search under way may yet ask for more of the order, and the block is still intact.
      if (this.#orderedFor?.serial === this.#orderedSerial) this.#order.at(listCount - 1);
      this.#centroids = null;
    });
    const { address } = this.#centroids;
    arena.bytes.set(bytes.subarray(0, size), address);
    arena.kernels.coarsenCentroids(
      address,
      listCount,
      dimension,
      address + this.#layout.coarse,
      address + this.#layout.bounds,
    );
    this.#decoding(() => {
      this.lists.forEach((list, number) => {
        const start = (address >>> 2) + number * dimension;
        list.centroidSquare = arena.kernels.squaredNorm(start * 4, dimension);
        // A square can also overflow, so it only says where to look.
        if (Number.isFinite(list.centroidSquare)) return;
        if (!arena.floats.subarray(start, start + dimension).every(Number.isFinite)) {
          throw new Error(`centroid ${number} is not finite`);
        }
      });
    });
  }

  #admitList(list: IvfList, bytes: Uint8Array): void {
    const rows = this.#decodeRows(list, bytes);
    list.block = this.#admit(rowNumberBytes(list.count) + this.kind.packedBytes(this.header, list.count), () => {
      list.block = null;
    });
    const { address } = list.block;
    this.#home.arena.ints.set(rows, address >>> 2);
    this.#decoding(() => this.kind.pack(this.header, list, bytes, address));
  }

  #admit(bytes: number, forget: () => void): Block {
    const { arena, resident } = this.#home;
    const block = arena.admit(bytes, () => {
      forget();
      if (--this.#blockCount === 0 && resident.get(this.path) === this) resident.delete(this.path);
    });
    this.#blockCount++;
    resident.set(this.path, this);
    return block;
  }

  /** Keeps nothing of a damaged file: a block may be half written, and the file may yet be restored. */
  #decoding<T>(decode: () => T): T {
    try {
      return decoding(this.path, decode);
    } catch (error) {
      for (const block of [this.#centroids, ...this.lists.map((list) => list.block)]) {
        if (block) this.#home.arena.evict(block);
      }
      throw error;
    }
  }
}
