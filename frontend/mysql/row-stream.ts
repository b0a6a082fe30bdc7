import type { Batch } from '../../core/columns/batch.ts';
import { KiB } from '../../core/limits.ts';
import { pauseUntil } from '../../core/pause.ts';
import type { ValueWriter } from '../replies/json-values.ts';
import { type Result, resultColumns } from '../result.ts';
import type { RowFormat } from './rows.ts';
import type { Wire } from './wire.ts';

const CHUNK_BYTES = 64 * KiB;

/** A result on its way to the client: at once, or as a cursor is fetched from. */
export class RowStream {
  readonly cancel: AbortController;
  readonly #result: Result;
  readonly #batches: AsyncIterator<Batch> | Iterator<Batch>;
  readonly #format: RowFormat;
  readonly #wire: Wire;
  #writeRow!: ValueWriter;
  #row = 0;
  #rowCount = 0;

  constructor(result: Result, format: RowFormat, wire: Wire, cancel: AbortController) {
    const { batches } = result;
    this.cancel = cancel;
    this.#result = result;
    this.#batches = Symbol.asyncIterator in batches ? batches[Symbol.asyncIterator]() : batches[Symbol.iterator]();
    this.#format = format;
    this.#wire = wire;
  }

  /** Waits for the next row, or the end. */
  async hasRows(): Promise<boolean> {
    while (this.#row === this.#rowCount) {
      const { done, value: batch } = await this.#batches.next();
      if (done) return false;
      this.#writeRow = this.#format(resultColumns(this.#result, batch), this.#wire.out);
      [this.#row, this.#rowCount] = [0, batch.rowCount];
    }
    return true;
  }

  /** Sends up to `count` rows. False if the result has ended. */
  async send(count = Number.POSITIVE_INFINITY): Promise<boolean> {
    const { out } = this.#wire;
    const { signal } = this.cancel;
    const pause = pauseUntil(signal);
    for (let left = count; left > 0; ) {
      if (!(await this.hasRows())) return false;
      left -= this.#fillChunk(left);
      if (out.length < CHUNK_BYTES) continue;
      await this.#wire.flush(signal);
      // A client that keeps up would otherwise have the thread to itself.
      await pause();
    }
    return true;
  }

  /** Returns how many rows it wrote. */
  #fillChunk(most: number): number {
    const [{ out }, writeRow, first] = [this.#wire, this.#writeRow, this.#row];
    const end = Math.min(first + most, this.#rowCount);
    let row = first;
    while (row < end && out.length < CHUNK_BYTES) writeRow(row++);
    this.#row = row;
    return row - first;
  }
}
