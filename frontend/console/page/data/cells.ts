import { KiB } from '../../../../core/limits.ts';
import type { Result } from './result.ts';

const SHOWN_ELEMENTS = 3;
/** Enough for a SHA-256 hash. */
const SHOWN_BASE64 = 44;
const LINE_BYTES = 1000;

export function isNumeric(type: string): boolean {
  return /^(TINYINT|SMALLINT|INT|BIGINT|FLOAT|DOUBLE|DECIMAL)\b/.test(type);
}

export function isVector(type: string): boolean {
  return /^(VECTOR|ARRAY)<(FLOAT|DOUBLE)\b/.test(type);
}

/** The first elements of a list of numbers, and its length. Undefined if it is short enough to show whole. */
export function foldedVector(list: string): Readonly<{ text: string; length: number }> | undefined {
  const elements = list.slice(1, -1).split(',');
  if (elements.length <= 2 * SHOWN_ELEMENTS) return undefined;
  const brief = (element: string): string | number => Number(Number(element).toPrecision(3)) || element.trim();
  return { text: `[${elements.slice(0, SHOWN_ELEMENTS).map(brief).join(', ')}, …]`, length: elements.length };
}

/** The size of a BYTES cell that is too long to read as base64. */
export function longBytes(result: Result, row: number, column: number): number | undefined {
  const encoded = result.jsonBytes(row, column) - '""'.length;
  if (result.columns[column]!.type !== 'BYTES' || encoded <= SHOWN_BASE64) return undefined;
  // Past a few KiB, padding is lost in the rounding.
  return encoded > 4 * KiB ? (encoded * 3) / 4 : atob(result.text(row, column)!).length;
}

/** As much of a cell as one line can show. */
export function oneLine(result: Result, row: number, column: number): string | null {
  return result.excerpt(row, column, LINE_BYTES)?.replace(/\r?\n/g, ' ↵ ') ?? null;
}

/** The row numbers, ordered by one column. As in SQL, NULL is the least value and NaN the greatest. */
export function sortedRows(result: Result, column: number, isDescending: boolean): Uint32Array {
  const { type } = result.columns[column]!;
  const [isExact, isNumber] = [/^(BIGINT|DECIMAL)/.test(type), isNumeric(type)];
  const keyOf = (text: string): string | number | bigint => {
    // A column's decimals all have the same scale.
    if (isExact) return BigInt(text.replace('.', ''));
    return isNumber ? Number(text) : text;
  };
  const ranks = new Int8Array(result.rowCount);
  const keys = Array.from({ length: result.rowCount }, (_, row) => {
    const text = result.text(row, column);
    const key = text === null ? 0 : keyOf(text);
    ranks[row] = text === null ? -1 : Number(Number.isNaN(key));
    return key;
  });
  const compare = (a: number, b: number): number =>
    ranks[a]! - ranks[b]! || (keys[a]! < keys[b]! ? -1 : Number(keys[a]! > keys[b]!));
  return Uint32Array.from(keys.keys()).sort(isDescending ? (a, b) => compare(b, a) : compare);
}
