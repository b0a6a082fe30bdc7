import { type Batch, takeBatch } from '../columns/batch.ts';
import type { Column } from '../columns/column.ts';
import { chainComparators, type RowComparator, valueComparator } from '../columns/compare.ts';
import { evaluate } from '../expressions/evaluate.ts';
import type { SortKey } from './operator.ts';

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

/** The first `limit` rows in the keys' order. */
export function sortBatch(batch: Batch, keys: readonly SortKey[], limit: number): Batch {
  const compare = sortComparator(keys, batch, batch);
  // A plain array, whose sort takes advantage of runs that are already in order.
  const rows: number[] = new Array(batch.rowCount);
  for (let row = 0; row < rows.length; row++) rows[row] = row;
  if (2 * limit < rows.length) {
    partitionAt(rows, limit, compare);
    rows.length = limit;
  }
  rows.sort(compare);
  return takeBatch(batch, new Int32Array(rows).subarray(0, Math.min(limit, rows.length)));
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
