import type { Column } from '../columns/column.ts';
import type { RowComparator } from '../columns/compare.ts';
import { wordsOf } from '../columns/select.ts';
import type { SortKey } from './operator.ts';

const DIGIT_BITS = 11;
const DIGITS = 1 << DIGIT_BITS;
const SIGN = 0x8000_0000;

/** Numbers whose order never contradicts the key's; rows of equal rank may still differ. Null unless it has 32 bits. */
export function ranksOf(
  { descending, nullsFirst, nanWithNulls }: SortKey,
  { type, values, nulls, length }: Column,
): Uint32Array | null {
  const isFloat = type.kind === 'float';
  if (!isFloat && type.kind !== 'int' && type.kind !== 'date') return null;
  const bits = wordsOf(values);
  const ranks = new Uint32Array(length);
  const [flip, ofNull] = [descending ? -1 : 0, nullsFirst ? 0 : -1];
  for (let row = 0; row < length; row++) {
    const value = values[row] as number;
    if (nulls?.[row]) ranks[row] = ofNull;
    else if (Number.isNaN(value)) ranks[row] = nanWithNulls ? ofNull : ~flip;
    // A negative float's bits grow as it falls, and -0 must rank with 0.
    else ranks[row] = (isFloat && value < 0 ? ~bits[row]! : value === 0 ? SIGN : bits[row]! ^ SIGN) ^ flip;
  }
  return ranks;
}

/** The rows in the order of `compare`, which is asked only about rows of equal rank. */
export function sortByRanks(ranks: Uint32Array, compare: RowComparator): Int32Array {
  const count = ranks.length;
  let [rows, spareRows] = [new Int32Array(count), new Int32Array(count)];
  let [keys, spareKeys]: [Uint32Array, Uint32Array] = [ranks, new Uint32Array(count)];
  for (let row = 0; row < count; row++) rows[row] = row;
  for (let shift = 0; shift < 32; shift += DIGIT_BITS) {
    const starts = new Int32Array(DIGITS + 1);
    for (let at = 0; at < count; at++) starts[((keys[at]! >>> shift) & (DIGITS - 1)) + 1]!++;
    for (let digit = 1; digit < DIGITS; digit++) starts[digit]! += starts[digit - 1]!;
    for (let at = 0; at < count; at++) {
      const place = starts[(keys[at]! >>> shift) & (DIGITS - 1)]!++;
      spareRows[place] = rows[at]!;
      spareKeys[place] = keys[at]!;
    }
    [rows, spareRows, keys, spareKeys] = [spareRows, rows, spareKeys, keys];
  }
  for (let start = 0, end = 1; start < count; start = end++) {
    while (end < count && keys[end] === keys[start]) end++;
    if (end - start > 1) rows.set([...rows.subarray(start, end)].sort(compare), start);
  }
  return rows;
}
