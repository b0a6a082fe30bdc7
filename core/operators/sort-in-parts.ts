import { type Batch, concatBatches, sliceBatch, takeBatch } from '../columns/batch.ts';
import { concatColumns } from '../columns/select.ts';
import { evaluate } from '../expressions/evaluate.ts';
import type { SortKey } from './operator.ts';
import { ranksOf } from './radix-sort.ts';
import { sortBatch } from './sort.ts';

/** A part of about this many rows is sorted within the CPU's cache. */
const PART_ROWS = 32_768;
/** Each batch is cut into a slice for every part, and a shorter slice costs more than it saves. */
const LEAST_SLICE_ROWS = 64;
const LEAST_PARTS = 4;
const BINS = 65_536;

/**
 * The first `limit` rows in the keys' order, in consecutive parts; equal rows keep theirs. Many rows are first dealt into
 * ranges of the leading key, so that no step jumps about in all of them and the first part is sent early. Empties `batches`.
 */
export function* sortInParts(batches: Batch[], keys: readonly SortKey[], limit: number): Iterable<Batch> {
  if (batches.length === 0) return;
  const rowCount = batches.reduce((sum, batch) => sum + batch.rowCount, 0);
  const partCount = Math.floor(Math.min(rowCount / PART_ROWS, rowCount / batches.length / LEAST_SLICE_ROWS, BINS));
  const key = keys[0]!;
  const ranks =
    partCount < LEAST_PARTS ? null : ranksOf(key, concatColumns(batches.map((batch) => evaluate(key.expr, batch))));
  const parts = ranks ? deal(batches, toPartNumbers(ranks, partCount), partCount) : [batches.splice(0)];
  for (let left = limit; left > 0 && parts.length > 0; ) {
    const slices = parts.shift()!;
    if (slices.length === 0) continue;
    const sorted = sortBatch(concatBatches(slices), keys, left);
    left -= sorted.rowCount;
    yield sorted;
  }
}

/** Replaces each rank by the number of its part. Parts are as even as a histogram of the ranks allows. */
function toPartNumbers(ranks: Uint32Array, partCount: number): Uint32Array {
  let [least, greatest] = [2 ** 32, 0];
  for (let row = 0; row < ranks.length; row++) {
    least = Math.min(least, ranks[row]!);
    greatest = Math.max(greatest, ranks[row]!);
  }
  const shift = Math.max(0, Math.clz32(BINS - 1) - Math.clz32(greatest - least));
  const bins = new Int32Array(BINS);
  for (let row = 0; row < ranks.length; row++) bins[(ranks[row]! - least) >>> shift]!++;
  for (let bin = 0, before = 0; bin < BINS; bin++) {
    const count = bins[bin]!;
    bins[bin] = Math.floor((before * partCount) / ranks.length);
    before += count;
  }
  for (let row = 0; row < ranks.length; row++) ranks[row] = bins[(ranks[row]! - least) >>> shift]!;
  return ranks;
}

/** For each part, its rows from each batch, in their order. */
function deal(batches: Batch[], partOfRow: Uint32Array, partCount: number): Batch[][] {
  const parts = Array.from({ length: partCount }, (): Batch[] => []);
  for (let first = 0; batches.length > 0; ) {
    const batch = batches.shift()!;
    const { order, ends } = orderByPart(partOfRow.subarray(first, first + batch.rowCount), partCount);
    const dealt = takeBatch(batch, order);
    for (const [part, end] of ends.entries()) {
      const start = ends[part - 1] ?? 0;
      if (start < end) parts[part]!.push(sliceBatch(dealt, start, end));
    }
    first += batch.rowCount;
  }
  return parts;
}

function orderByPart(partOfRow: Uint32Array, partCount: number): Readonly<{ order: Int32Array; ends: Int32Array }> {
  const next = new Int32Array(partCount + 1);
  for (let row = 0; row < partOfRow.length; row++) next[partOfRow[row]! + 1]!++;
  for (let part = 1; part < partCount; part++) next[part]! += next[part - 1]!;
  const order = new Int32Array(partOfRow.length);
  for (let row = 0; row < partOfRow.length; row++) order[next[partOfRow[row]!]!++] = row;
  return { order, ends: next.subarray(0, partCount) };
}
