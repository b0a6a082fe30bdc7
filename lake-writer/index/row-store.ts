/// <reference lib="es2024.arraybuffer" />
import { GrebeError } from '../../core/errors.ts';
import { GiB, KiB, MiB } from '../../core/limits.ts';

/** The longest typed array of Node 20. */
const LARGEST_BYTES = 4 * GiB - 1;
const GATHER_BYTES = 128 * KiB;
/** Each resize is a system call that stalls the other threads. */
const GROWTH_BYTES = 1 * MiB;

/**
 * Rows of one size, numbered as they are appended. They lie in a resizable buffer, the one kind whose memory goes back
 * to the system at once rather than at some later garbage collection.
 */
export class RowStore {
  readonly #rowBytes: number;
  readonly #buffer: ArrayBuffer;
  readonly #bytes: Uint8Array;
  /** The rows that `gather` takes at once. Their place is at the start of the buffer. */
  readonly #gatherRows: number;
  #count = 0;

  constructor(rowBytes: number, capacity: number) {
    this.#rowBytes = rowBytes;
    this.#gatherRows = Math.min(Math.ceil(GATHER_BYTES / rowBytes), capacity);
    const maxByteLength = Math.min((this.#gatherRows + capacity) * rowBytes, LARGEST_BYTES);
    this.#buffer = new ArrayBuffer(0, { maxByteLength });
    this.#bytes = new Uint8Array(this.#buffer);
  }

  get count(): number {
    return this.#count;
  }

  append(rows: Uint8Array): void {
    const start = (this.#gatherRows + this.#count) * this.#rowBytes;
    if (start + rows.length > LARGEST_BYTES) {
      const message = 'The index of one bucket would exceed 4 GiB. Create the table with more buckets.';
      throw new GrebeError('LIMIT_EXCEEDED', message);
    }
    if (start + rows.length > this.#buffer.byteLength) {
      this.#buffer.resize(Math.min(start + rows.length + GROWTH_BYTES, this.#buffer.maxByteLength));
    }
    this.#bytes.set(rows, start);
    this.#count += rows.length / this.#rowBytes;
  }

  /** Copies these rows, one after another, to the start of `target`. */
  gather(rows: Int32Array, target: Uint8Array): void {
    const size = this.#rowBytes;
    for (let first = 0; first < rows.length; first += this.#gatherRows) {
      const count = Math.min(this.#gatherRows, rows.length - first);
      // A copy between two buffers would need a view for each row.
      for (let place = 0; place < count; place++) {
        const start = (this.#gatherRows + rows[first + place]!) * size;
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
