/**
 * A set of row positions, one bit each. Whoever builds a mask finishes changing it before sharing it,
 * so that others may cache by its identity.
 */
export class RowMask {
  readonly length: number;
  /** Row i is bit (i mod 32) of word floor(i / 32). Bits past `length` are clear. */
  readonly words: Int32Array;
  #count = 0;

  private constructor(length: number) {
    this.length = length;
    this.words = new Int32Array(Math.ceil(length / 32));
  }

  static none(length: number): RowMask {
    return new RowMask(length);
  }

  static all(length: number): RowMask {
    const mask = new RowMask(length);
    mask.words.fill(-1);
    if (length % 32 !== 0) mask.words[length >>> 5] = ~(-1 << length);
    mask.#count = length;
    return mask;
  }

  /** How many rows are in the set. */
  get count(): number {
    return this.#count;
  }

  has(row: number): boolean {
    return ((this.words[row >>> 5]! >>> row) & 1) === 1;
  }

  add(row: number): void {
    if (this.has(row)) return;
    this.words[row >>> 5]! |= 1 << row;
    this.#count++;
  }

  delete(row: number): void {
    if (!this.has(row)) return;
    this.words[row >>> 5]! &= ~(1 << row);
    this.#count--;
  }

  /** The rows of the set from `start` up to `end`, ascending and counted from `start`. */
  rowsBetween(start: number, end: number): Int32Array {
    const rows = new Int32Array(Math.min(end - start, this.#count));
    let found = 0;
    for (let row = start; row < end; row++) if (this.has(row)) rows[found++] = row - start;
    return rows.subarray(0, found);
  }
}
