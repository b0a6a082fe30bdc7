import type { RowMask } from '../../core/columns/row-mask.ts';
import { GROUP_ROWS } from '../../core/kernels/constants.ts';

/** A row mask rearranged into the order in which lists hold their rows. Each list is filled in when first needed. */
export class ListMasks {
  /** A bit for each row, in groups of 16. Every list starts a group. */
  readonly groups: Uint16Array;
  /** The allowed rows of each list, or -1 until it is filled in. */
  readonly counts: Int32Array;

  constructor(listCount: number, groupCount: number) {
    this.groups = new Uint16Array(groupCount);
    this.counts = new Int32Array(listCount).fill(-1);
  }

  fill(list: number, firstGroup: number, rows: Int32Array, allowed: RowMask): void {
    const { words } = allowed;
    let count = 0;
    for (let first = 0, group = firstGroup; first < rows.length; first += GROUP_ROWS, group++) {
      let lanes = 0;
      for (let at = Math.min(first + GROUP_ROWS, rows.length) - 1; at >= first; at--) {
        const row = rows[at]!;
        const bit = (words[row >>> 5]! >>> row) & 1;
        lanes = (lanes << 1) | bit;
        count += bit;
      }
      this.groups[group] = lanes;
    }
    this.counts[list] = count;
  }
}

/** The ListMasks of one index or vector block, which live as long as the masks that they were derived from. */
export class ListMaskCache {
  readonly #byMask = new WeakMap<RowMask, ListMasks>();
  readonly #listCount: number;
  readonly #groupCount: number;

  constructor(listCount: number, groupCount: number) {
    this.#listCount = listCount;
    this.#groupCount = groupCount;
  }

  of(allowed: RowMask): ListMasks {
    let masks = this.#byMask.get(allowed);
    if (!masks) {
      masks = new ListMasks(this.#listCount, this.#groupCount);
      this.#byMask.set(allowed, masks);
    }
    return masks;
  }
}
