import { type Batch, takeBatch } from '../columns/batch.ts';
import type { Column } from '../columns/column.ts';
import { chainComparators, type RowComparator, valueComparator } from '../columns/compare.ts';
import { evaluate } from '../expressions/evaluate.ts';
import type { SortKey } from './operator.ts';
import { ranksOf, sortByRanks } from './radix-sort.ts';

/** Orders rows of `left` against rows of `right`. */
export function sortComparator(keys: readonly SortKey[], left: Batch, right: Batch): RowComparator {
  return chainComparators(
    keys.map((key) => {
      const column = evaluate(key.expr, left);
      return keyComparator(key, column, right === left ? column : evaluate(key.expr, right));
    }),
  );
}

function keyComparator(key: SortKey, left: Column, right: Column): RowComparator {
  const ascending = valueComparator(left, right);
  const compare: RowComparator = key.descending ? (a, b) => ascending(a, b) * -1 : ascending;
  const leftOddness = oddness(key, left);
  const rightOddness = right === left ? leftOddness : oddness(key, right);
  if (leftOddness === null && rightOddness === null) return compare;
  const direction = key.nullsFirst ? -1 : 1;
  return (a, b) => {
    const x = leftOddness === null ? 0 : leftOddness[a]!;
    const y = rightOddness === null ? 0 : rightOddness[b]!;
    return x | y ? (x - y) * direction : compare(a, b);
  };
}

/** How far out each row sorts whatever the direction: 0 for a value, 1 for a NaN set apart, 2 for NULL. Null if all are 0. */
function oddness(key: SortKey, { values, nulls, length }: Column): Uint8Array | null {
  const floats = values instanceof Float32Array || values instanceof Float64Array;
  if (!(key.nanWithNulls && floats && values.includes(Number.NaN))) return nulls?.map((isNull) => 2 * isNull) ?? null;
  return new Uint8Array(length).map((_, row) => (nulls?.[row] ? 2 : Number(Number.isNaN(values[row]))));
}

/** The first `limit` rows in the keys' order. Equal rows keep theirs. */
export function sortBatch(batch: Batch, keys: readonly SortKey[], limit: number): Batch {
  const byKeys = sortComparator(keys, batch, batch);
  let inOrder = 1;
  while (inOrder < batch.rowCount && byKeys(inOrder - 1, inOrder) <= 0) inOrder++;
  if (inOrder >= batch.rowCount && limit >= batch.rowCount) return batch;
  const compare: RowComparator = (a, b) => byKeys(a, b) || a - b;
  const selects = 4 * limit < batch.rowCount;
  const ranks = selects || batch.rowCount < LEAST_RADIX_ROWS ? null : ranksOf(keys[0]!, evaluate(keys[0]!.expr, batch));
  const order = ranks
    ? sortByRanks(ranks, compare)
    : sortByComparing(batch.rowCount, selects ? limit : batch.rowCount, compare);
  return takeBatch(batch, order.subarray(0, Math.min(limit, order.length)));
}

/** Below this, setting up a radix sort costs more than comparing. */
const LEAST_RADIX_ROWS = 512;

function sortByComparing(rowCount: number, count: number, compare: RowComparator): Int32Array {
  // A plain array, whose sort takes advantage of runs that are already in order.
  const rows: number[] = new Array(rowCount);
  for (let row = 0; row < rowCount; row++) rows[row] = row;
  if (count < rowCount) {
    partitionAt(rows, count, compare);
    rows.length = count;
  }
  return new Int32Array(rows.sort(compare));
}

/** Moves the `count` least rows to the front, in no order. */
function partitionAt(rows: number[], count: number, compare: RowComparator): void {
  let low = 0;
  let high = rows.length - 1;
  while (low < high) {
    // A random pivot, since no stored order can then make this quadratic.
    const pivot = rows[low + Math.floor(Math.random() * (high - low + 1))]!;
    let left = low;
    let right = high;
    while (left <= right) {
      while (compare(rows[left]!, pivot) < 0) left++;
      while (compare(rows[right]!, pivot) > 0) right--;
      if (left > right) break;
      const moved = rows[left]!;
      rows[left++] = rows[right]!;
      rows[right--] = moved;
    }
    if (count <= right) high = right;
    else if (count >= left) low = left;
    else return;
  }
}
