import { type Batch, batchBytes, concatBatches, sliceBatch, takeBatch } from '../columns/batch.ts';
import type { Holding } from '../memory.ts';
import type { SortKey, TopK as TopKOperator } from './operator.ts';
import { ascending } from './scan-columns.ts';
import { sortBatch, sortComparator } from './sort.ts';
import { sortInParts } from './sort-in-parts.ts';

/** Rows gathered beyond k before the surplus is dropped, so that a small k does not sort at every batch. */
const SLACK_ROWS = 1024;

/** Keeps the first `k` rows in the keys' order, holding about twice that many. */
export class TopK {
  readonly #keys: readonly SortKey[];
  readonly #k: number;
  readonly #holding: Holding;
  #held: Batch[] = [];
  #heldRows = 0;
  #heldBytes = 0;
  /** The k-th row when last sorted. A row that does not come before it is not kept. */
  #cutoff: Batch | null = null;

  constructor(keys: readonly SortKey[], k: number, holding: Holding) {
    this.#keys = keys;
    this.#k = k;
    this.#holding = holding;
  }

  add(batch: Batch): void {
    this.#hold(this.#cutoff ? this.#before(batch, this.#cutoff) : batch);
    const overBudget = !this.#holding.affords(this.#heldBytes);
    if (this.#heldRows >= 2 * this.#k + SLACK_ROWS || (overBudget && this.#heldRows > this.#k)) {
      const kept = sortBatch(concatBatches(this.#release()), this.#keys, this.#k);
      this.#hold(kept);
      this.#cutoff = sliceBatch(kept, kept.rowCount - 1, kept.rowCount);
    }
    this.#holding.set(this.#heldBytes);
  }

  /** The rows in order. */
  finish(): Iterable<Batch> {
    return sortInParts(this.#release(), this.#keys, this.#k);
  }

  #release(): Batch[] {
    const held = this.#held;
    this.#held = [];
    this.#heldRows = 0;
    this.#heldBytes = 0;
    return held;
  }

  #hold(batch: Batch): void {
    if (batch.rowCount === 0) return;
    this.#held.push(batch);
    this.#heldRows += batch.rowCount;
    this.#heldBytes += batchBytes(batch);
  }

  #before(batch: Batch, cutoff: Batch): Batch {
    const compare = sortComparator(this.#keys, batch, cutoff);
    const rows = new Int32Array(batch.rowCount);
    let count = 0;
    for (let row = 0; row < batch.rowCount; row++) if (compare(row, 0) < 0) rows[count++] = row;
    return takeBatch(batch, rows.subarray(0, count));
  }
}

/** The operator's window of rows for each value of its `per` column. */
export function topKOfEach({ keys, limit, offset, per }: TopKOperator, batches: readonly Batch[]): Batch[] {
  if (batches.length === 0) return [];
  const sorted = sortBatch(concatBatches(batches), [ascending(per!), ...keys], Number.POSITIVE_INFINITY);
  const groups = sorted.columns.get(per!.id)!.values;
  const kept = new Int32Array(sorted.rowCount);
  let count = 0;
  for (let row = 0, rank = 0; row < sorted.rowCount; row++, rank++) {
    if (groups[row] !== groups[row - 1]) rank = 0;
    if (rank >= offset && rank < offset + limit) kept[count++] = row;
  }
  return count === 0 ? [] : [count === sorted.rowCount ? sorted : takeBatch(sorted, kept.subarray(0, count))];
}
