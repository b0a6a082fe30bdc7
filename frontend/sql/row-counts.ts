import type { Literal } from '../../core/expressions/expr.ts';
import { isExact } from '../../core/expressions/numbers.ts';
import { formatValue } from '../../core/text/format.ts';

/** The constant's digits, if it is a whole number and not negative. */
export function wholeNumber({ value, type }: Literal): string | undefined {
  if (value === null || (!isExact(type) && !(type.kind === 'double' && Number.isInteger(value)))) return undefined;
  const digits = type.kind === 'double' ? String(BigInt(value as number)) : formatValue(value, type);
  return /^\d+$/.test(digits) ? digits : undefined;
}

/** More rows than any table has, and small enough that a limit plus an offset is exact. */
const MOST_ROWS = 2 ** 52 - 1;

export function rowCountOf(digits: string): number {
  return Math.min(Number(digits), MOST_ROWS);
}
