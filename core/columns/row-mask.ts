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
    for (let first = start; first < end; first += 32) {
      for (let bits = this.#bitsFrom(first, end); bits !== 0; bits &= bits - 1) {
        rows[found++] = first - start + 31 - Math.clz32(bits & -bits);
      }
    }
    return rows.subarray(0, found);
  }

  /** How many rows of the set lie from `start` up to `end`. */
  countBetween(start: number, end: number): number {
    let count = 0;
    for (let first = start; first < end; first += 32) count += bitCount(this.#bitsFrom(first, end));
    return count;
  }

  /** Adds rows that are not in the set yet. */
  addNew(rows: Int32Array): void {
    const { words } = this;
    for (let at = 0; at < rows.length; at++) words[rows[at]! >>> 5]! |= 1 << rows[at]!;
    this.#count += rows.length;
  }

  /** Adds rows `start` to `end` of another set, or all of them if it is null, so that `start` lands on row `to`. */
  addFrom(other: RowMask | null, start: number, end: number, to: number): void {
    for (let first = start, row = to; first < end; ) {
      const width = Math.min(32 - (row & 31), end - first);
      const bits = other ? other.#bitsFrom(first, first + width) : -1 >>> (32 - width);
      const added = (bits << row) & ~this.words[row >>> 5]!;
      this.words[row >>> 5]! |= added;
      this.#count += bitCount(added);
      first += width;
      row += width;
    }
  }

  /** The rows that are also in another set of the same length. */
  intersection(other: RowMask): RowMask {
    const both = new RowMask(this.length);
    for (let at = 0; at < both.words.length; at++) {
      both.words[at] = this.words[at]! & other.words[at]!;
      both.#count += bitCount(both.words[at]!);
    }
    return both;
  }

  /** Up to 32 rows from `first` on, short of `end`, with `first` in the lowest bit. */
  #bitsFrom(first: number, end: number): number {
    const width = Math.min(end - first, 32);
    const shift = first & 31;
    const low = this.words[first >>> 5]! >>> shift;
    const high = shift + width > 32 ? this.words[(first >>> 5) + 1]! << (32 - shift) : 0;
    return (low | high) & (-1 >>> (32 - width));
  }
}

function bitCount(word: number): number {
  const pairs = (word - ((word >>> 1) & 0x55555555)) | 0;
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}
