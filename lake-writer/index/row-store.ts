/// <reference lib="es2024.arraybuffer" />
import { GiB, KiB, MiB } from '../../core/limits.ts';

/** Well within the longest typed array of Node 20. */
const SHELF_BYTES = 2 * GiB;
const GATHER_BYTES = 128 * KiB;
/** Each resize is a system call that stalls the other threads. */
const GROWTH_BYTES = 1 * MiB;

/** Rows of one size, numbered as they are appended. */
export class RowStore {
  readonly #rowBytes: number;
  readonly #shelfRows: number;
  readonly #shelves: readonly Shelf[];
  #count = 0;

  constructor(rowBytes: number, capacity: number, shelfBytes: number = SHELF_BYTES) {
    this.#rowBytes = rowBytes;
    this.#shelfRows = Math.max(1, Math.min(capacity, Math.floor(shelfBytes / rowBytes)));
    const length = Math.max(1, Math.ceil(capacity / this.#shelfRows));
    this.#shelves = Array.from({ length }, () => new Shelf(rowBytes, this.#shelfRows));
  }

  get count(): number {
    return this.#count;
  }

  append(rows: Uint8Array): void {
    for (let done = 0; done < rows.length; ) {
      const room = this.#shelfRows - (this.#count % this.#shelfRows);
      const some = rows.subarray(done, done + room * this.#rowBytes);
      this.#shelves[Math.floor(this.#count / this.#shelfRows)]!.append(some);
      this.#count += some.length / this.#rowBytes;
      done += some.length;
    }
  }

  /** Copies these rows, one after another, to the start of `target`. */
  gather(rows: Int32Array, target: Uint8Array): void {
    const shelfOf = (at: number): number => Math.floor(rows[at]! / this.#shelfRows);
    for (let start = 0, end = 0; start < rows.length; start = end) {
      const shelf = shelfOf(start);
      while (end < rows.length && shelfOf(end) === shelf) end++;
      const to = target.subarray(start * this.#rowBytes);
      this.#shelves[shelf]!.gather(rows.subarray(start, end), shelf * this.#shelfRows, to);
    }
  }

  clear(): void {
    for (const shelf of this.#shelves) shelf.clear();
    this.#count = 0;
  }
}

/** A resizable buffer, the one kind whose memory goes back to the system at once rather than at some later collection. */
class Shelf {
  readonly #rowBytes: number;
  readonly #buffer: ArrayBuffer;
  readonly #bytes: Uint8Array;
  /** The rows that `gather` takes at once. Their place is at the start of the buffer. */
  readonly #gatherRows: number;
  #count = 0;

  constructor(rowBytes: number, capacity: number) {
    this.#rowBytes = rowBytes;
    this.#gatherRows = Math.min(Math.ceil(GATHER_BYTES / rowBytes), capacity);
    const maxByteLength = (this.#gatherRows + capacity) * rowBytes;
    this.#buffer = new ArrayBuffer(0, { maxByteLength });
    this.#bytes = new Uint8Array(this.#buffer);
  }

  append(rows: Uint8Array): void {
    const start = (this.#gatherRows + this.#count) * this.#rowBytes;
    if (start + rows.length > this.#buffer.byteLength) {
      this.#buffer.resize(Math.min(start + rows.length + GROWTH_BYTES, this.#buffer.maxByteLength));
    }
    this.#bytes.set(rows, start);
    this.#count += rows.length / this.#rowBytes;
  }

  /** `firstRow` is the number of this shelf's first. */
  gather(rows: Int32Array, firstRow: number, target: Uint8Array): void {
    const size = this.#rowBytes;
    for (let first = 0; first < rows.length; first += this.#gatherRows) {
      const count = Math.min(this.#gatherRows, rows.length - first);
      // A copy between two buffers would need a view for each row.
      for (let place = 0; place < count; place++) {
        const start = (this.#gatherRows + rows[first + place]! - firstRow) * size;
        this.#bytes.copyWithin(place * size, start, start + size);
      }
      target.set(this.#bytes.subarray(0, count * size), first * size);
    }
  }

  clear(): void {
    this.#buffer.resize(0);
    this.#count = 0;
  }
}
