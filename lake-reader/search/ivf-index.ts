import type { RowMask } from '../../core/columns/row-mask.ts';
import { decoding } from '../../core/errors.ts';
import type { Address } from '../../core/kernels/kernels.ts';
import {
  centroidBytes,
  centroidsEnd,
  decodeIds,
  decodeListTable,
  IVF_HEADER_BYTES,
  type IvfHeader,
  idsOffset,
  listBytes,
  listTableOffset,
  prefixedIdBytes,
} from '../formats/ivf-file.ts';
import type { Load } from '../loads.ts';
import { readAhead, type Storage } from '../storage/storage.ts';
import { type Arena, aligned, type Block } from './arena.ts';
import type { IndexKind } from './index-kind.ts';
import { ListMaskCache } from './list-masks.ts';
import { ListOrder } from './list-order.ts';
import { rangeLoad } from './range-load.ts';
import type { IndexSource } from './request.ts';
import { Residence } from './residence.ts';
import { groupsOf, rowNumberBytes, type Scan } from './scan.ts';
import { SiftedLists } from './sifted-lists.ts';

export type IvfList = {
  readonly number: number;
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
  /** As `ListVisit` has them. */
  centroids: Address = 0;
  model: Address = 0;
  query: Address = 0;
  readonly #home: IndexHome;
  readonly #residence: Residence<IvfIndex>;
  readonly #order: ListOrder;
  readonly #sifted = new WeakMap<RowMask, SiftedLists>();
  /** Where the parts of the centroids' block begin, after the centroids themselves, and its size. */
  readonly #layout: Readonly<{ coarse: number; bounds: number; model: number; bytes: number }>;
  #orderedFor: Scan | null = null;
  #orderedSerial = 0;
  #centroids: Block | null = null;

  constructor(home: IndexHome, source: IndexSource, kind: IndexKind, header: IvfHeader, directory: Uint8Array) {
    this.#home = home;
    this.#residence = new Residence<IvfIndex>(home.arena, home.resident, this);
    this.path = source.path;
    this.fileSize = source.fileSize;
    this.rowCount = source.rowCount;
    this.kind = kind;
    this.header = header;
    let groups = 0;
    const extents = decoding(this.path, () => decodeListTable(header, directory, this.fileSize));
    this.lists = extents.map(({ offset, count, idBytes }, number) => {
      const firstGroup = groups;
      groups += groupsOf(count);
      return { number, offset, count, idBytes, firstGroup, centroidSquare: Number.NaN, block: null };
    });
    this.masks = new ListMaskCache(header.listCount, groups);
    this.#order = new ListOrder(header.listCount);
    const { coarseCentroidBytes, coarseQueryBytes } = home.arena.kernels;
    const coarse = aligned(centroidBytes(header));
    const bounds = coarse + aligned(coarseCentroidBytes(header.listCount, header.dimension));
    const model = bounds + aligned(Math.max(4 * header.listCount, coarseQueryBytes(header.dimension)));
    this.#layout = { coarse, bounds, model, bytes: model + (kind.model?.bytes(header) ?? 0) };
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
    const { model } = this.kind;
    if (model) arena.pin(this.#centroids!);
    else arena.touch(this.#centroids!);
    const query = model ? model.prepare(this.header, this.model) : scan.indexQuery;
    this.query = query;
    boundCentroids(scan.coarsen(query), address + this.#layout.coarse, listCount, dimension, bounds);
    this.#order.reset(arena.ints, bounds >>> 2, (list) =>
      squaredDistance(query, address + list * dimension * 4, dimension),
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
    return this.#load(IVF_HEADER_BYTES, listTableOffset(this.header), (bytes) => {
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
    const offset = list.offset + idsOffset(this.header, list);
    return this.#load(offset, prefixedIdBytes(this.header, list), (bytes) => use(this.#decodeRows(list, bytes)));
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
    return rangeLoad(this.#home.storage, this.path, offset, bytes, use);
  }

  #decodeRows(list: IvfList, bytes: Uint8Array): Int32Array {
    return this.#decoding(() => decodeIds(this.header, list, bytes, this.rowCount));
  }

  #admitCentroids(bytes: Uint8Array): void {
    const { arena } = this.#home;
    const { dimension, listCount } = this.header;
    this.#centroids = this.#residence.admit(this.#layout.bytes, () => {
      // The search under way may yet ask for more of the order, and the block is still intact.
      if (this.#orderedFor?.serial === this.#orderedSerial) this.#order.at(listCount - 1);
      this.#centroids = null;
    });
    const { address } = this.#centroids;
    this.centroids = address;
    this.model = address + this.#layout.model;
    arena.bytes.set(bytes.subarray(this.header.beforeCentroids, centroidsEnd(this.header)), address);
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
      this.kind.model?.write(this.header, bytes, address, this.model);
    });
  }

  #admitList(list: IvfList, bytes: Uint8Array): void {
    const rows = this.#decodeRows(list, bytes.subarray(idsOffset(this.header, list)));
    list.block = this.#residence.admit(
      rowNumberBytes(list.count) + this.kind.packedBytes(this.header, list.count),
      () => {
        list.block = null;
      },
    );
    const { address } = list.block;
    this.#home.arena.ints.set(rows, address >>> 2);
    this.#decoding(() => this.kind.pack(this.header, list, bytes, address, this.model));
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
