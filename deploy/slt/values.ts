import { createHash } from 'node:crypto';
import { stringify } from 'lossless-json';
import type { SortMode } from './records.ts';

export type Rows = readonly (readonly string[])[];

/** A value of a JSON reply as the format prints it under a type letter. */
export function printValue(value: unknown, letter: string): string {
  if (value === null) return 'NULL';
  if (letter === 'I' || letter === 'R') {
    const digits = String(typeof value === 'boolean' ? Number(value) : value);
    if (typeof value !== 'object' && /^-?\d+(\.\d+)?(e[-+]\d+)?$/.test(digits)) return printNumber(digits, letter);
  }
  const text = typeof value === 'object' ? stringify(value)! : String(value);
  // A blank line would end the record.
  if (text.trim() === '') return text === '' ? '(empty)' : '(blank)';
  return text.replace(/\p{Cc}/gu, '@');
}

function printNumber(digits: string, letter: 'I' | 'R'): string {
  if (letter === 'R') return Number(digits).toFixed(3);
  // Cutting the text keeps every digit of a BIGINT or DECIMAL.
  return String(BigInt(digits.includes('e') ? Math.trunc(Number(digits)) : digits.split('.')[0]!));
}

/** By bytes, as the format's first runner sorts, so that stored hashes agree. */
const byText = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));

export function sortRows(rows: Rows, mode: SortMode): Rows {
  if (mode === 'nosort') return rows;
  const sortable = mode === 'rowsort' ? rows : rows.flat().map((value) => [value]);
  return sortable.toSorted((a, b) => byText(a.join('\0'), b.join('\0')));
}

export const HASH_LINE = /^\d+ values hashing to [0-9a-f]{32}$/;

export function hashLine(rows: Rows): string {
  const values = rows.flat();
  const hash = createHash('md5');
  for (const value of values) hash.update(`${value}\n`);
  return `${values.length} values hashing to ${hash.digest('hex')}`;
}
