import { firstWhere } from '../../core/binary-search.ts';
import { MiB } from '../../core/limits.ts';
import type { RowStore } from './row-store.ts';
import type { VectorReader } from './vector-reader.ts';
import type { Workbench } from './workbench.ts';

/** The vectors that are held at once. Each such stretch of the file is gathered from all over the input. */
const STRETCH_BYTES = 128 * MiB;

/** Reads the input's vectors again, in the order in which a file holds them. */
export class OrderedVectors {
  readonly #reader: VectorReader;
  readonly #bench: Workbench;
  readonly #rowBytes: number;
  readonly #stretchRows: number;
  readonly #store: RowStore;
  /** The stretch in the store: where it starts in the file's order, and where each of its places is held. */
  #start = 0;
  #held: Int32Array = new Int32Array(0);

  /** Elements of 2 bytes are f16. */
  constructor(reader: VectorReader, bench: Workbench, elementBytes: 2 | 4) {
    this.#reader = reader;
    this.#bench = bench;
    this.#rowBytes = bench.dimension * elementBytes;
    this.#stretchRows = Math.ceil(STRETCH_BYTES / this.#rowBytes);
    this.#store = bench.createStore(this.#rowBytes, this.#stretchRows);
  }

  /** The vectors of `rows` from `start` up to `end`, which is where the next call must start. A piece holds until the next. */
  async *between(rows: Int32Array, start: number, end: number): AsyncIterable<Uint8Array> {
    const bench = this.#bench;
    for (let place = start; place < end; ) {
      if (place === this.#start + this.#held.length) {
        this.#start = place;
        this.#held = await this.#load(rows.subarray(place, place + this.#stretchRows));
      }
      const next = Math.min(end, this.#start + this.#held.length, place + bench.windowRows);
      const piece = bench.bytesAt(bench.window, (next - place) * this.#rowBytes);
      this.#store.gather(this.#held.subarray(place - this.#start, next - this.#start), piece);
      yield piece;
      place = next;
    }
  }

  async #load(rows: Int32Array): Promise<Int32Array> {
    const { kernels, dimension } = this.#bench;
    const { address } = this.#reader;
    const ascending = rows.toSorted();
    this.#store.clear();
    await this.#reader.take(ascending, ({ length }) => {
      if (this.#rowBytes === dimension * 2) kernels.narrowToHalves(address, length * dimension, address);
      this.#store.append(this.#bench.bytesAt(address, length * this.#rowBytes));
    });
    return rows.map((row) => firstWhere(0, ascending.length, (at) => ascending[at]! >= row));
  }
}
