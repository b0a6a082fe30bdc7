import type { RowMask } from '../../core/columns/row-mask.ts';
import type { Address } from '../../core/kernels/kernels.ts';
import type { IvfHeader } from '../formats/ivf-file.ts';
import type { Arena, Block } from './arena.ts';
import type { IndexKind, ListVisit } from './index-kind.ts';
import { groupsOf } from './scan.ts';

/** Sifting costs about as much as two masked searches, so a filter must have come back to be worth it. */
const SEARCHES_BEFORE = 2;
/** Above this share of allowed rows, few lanes of a masked scan are wasted. */
const LARGEST_SHARE = 0.4;

/** For one index and one mask, what the first pass needs of the allowed rows. Each list is sifted when first needed. */
export class SiftedLists {
  readonly #arena: Arena;
  readonly #kind: IndexKind;
  readonly #listCount: number;
  readonly #groupBytes: number;
  /** 0 if sifting would not pay. */
  readonly #bytes: number;
  /** Of each list, or 0 until it is sifted. */
  #addresses = new Uint32Array(0);
  #block: Block | null = null;
  #usedBytes = 0;
  #searches = 0;

  constructor(arena: Arena, kind: IndexKind, header: IvfHeader, allowed: RowMask) {
    this.#arena = arena;
    this.#kind = kind;
    this.#listCount = header.listCount;
    this.#groupBytes = kind.sifting?.groupBytes(header) ?? 0;
    // Each list can leave one group partly empty.
    const bytes = (groupsOf(allowed.count) + Math.min(header.listCount, allowed.count)) * this.#groupBytes;
    this.#bytes = allowed.count <= LARGEST_SHARE * allowed.length && bytes <= arena.perFilterBytes ? bytes : 0;
  }

  /** It may evict, so it comes before a search collects its visits. */
  startSearch(): void {
    if (this.#block) this.#arena.touch(this.#block);
    else if (this.#bytes > 0 && ++this.#searches > SEARCHES_BEFORE) {
      this.#addresses = new Uint32Array(this.#listCount);
      this.#usedBytes = 0;
      this.#block = this.#arena.admitPerFilter(this.#bytes, () => {
        this.#block = null;
        this.#searches = 0;
      });
    }
  }

  /** Where the visited list lies sifted, or 0 if it must be scanned under its mask. */
  addressOf(number: number, visit: ListVisit<IvfHeader>): Address {
    if (!this.#block || visit.mask === null) return 0;
    if (this.#addresses[number] === 0) {
      const address = this.#block.address + this.#usedBytes;
      this.#kind.sifting!.write(visit, address);
      this.#addresses[number] = address;
      this.#usedBytes += groupsOf(visit.allowedCount) * this.#groupBytes;
    }
    return this.#addresses[number]!;
  }
}
