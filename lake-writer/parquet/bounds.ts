import { type Column, fixedColumn, type NumberArray } from '../../core/columns/column.ts';
import { valueComparator } from '../../core/columns/compare.ts';
import { concatColumns, takeColumn } from '../../core/columns/select.ts';
import { columnOf } from '../../core/columns/values.ts';

/** Two rows: the least and the greatest value. The order is Java's, in which -0.0 is below 0.0 and NaN above all. */
export type Bounds = Column;

/** `bounds` is null if every row is NULL, and for columns that get no bounds. */
export type Summary = Readonly<{ bounds: Bounds | null; nullCount: number }>;

/** Of values with no NULL among them. Null if there are none. */
export function boundsOf(column: Column): Bounds | null {
  const { type, length, values } = column;
  if (length === 0) return null;
  switch (type.kind) {
    case 'float':
    case 'double':
      return columnOf(type, floatBounds(values as Float32Array | Float64Array));
    case 'bigint':
    case 'timestamp':
      return fixedColumn(type, longBounds(values as BigInt64Array));
    case 'string':
    case 'bytes':
    case 'decimal':
      return takeColumn(column, extremeRows(column));
    default:
      return columnOf(type, integerBounds(values as NumberArray));
  }
}

export function mergeSummaries(parts: readonly Summary[]): Summary {
  const bounds = parts.flatMap((part) => part.bounds ?? []);
  return {
    bounds: bounds.length > 0 ? boundsOf(concatColumns(bounds)) : null,
    nullCount: parts.reduce((sum, part) => sum + part.nullCount, 0),
  };
}

function floatBounds(values: Float32Array | Float64Array): number[] {
  let min = Number.POSITIVE_INFINITY;
  let max = Number.NEGATIVE_INFINITY;
  let numbers = 0;
  for (let at = 0; at < values.length; at++) {
    const value = values[at]!;
    if (Number.isNaN(value)) continue;
    // Unlike < and >, these tell the two zeros apart.
    if (value <= min) min = Math.min(min, value);
    if (value >= max) max = Math.max(max, value);
    numbers++;
  }
  return [numbers > 0 ? min : Number.NaN, numbers === values.length ? max : Number.NaN];
}

// The next two are kept apart because a loop that sees both numbers and bigints allocates for each bigint.

function integerBounds(values: NumberArray): number[] {
  let min = values[0]!;
  let max = min;
  for (let at = 1; at < values.length; at++) {
    const value = values[at]!;
    if (value < min) min = value;
    if (value > max) max = value;
  }
  return [min, max];
}

function longBounds(values: BigInt64Array): BigInt64Array {
  const bounds = BigInt64Array.of(values[0]!, values[0]!);
  for (let at = 1; at < values.length; at++) {
    if (values[at]! < bounds[0]!) bounds[0] = values[at]!;
    if (values[at]! > bounds[1]!) bounds[1] = values[at]!;
  }
  return bounds;
}

function extremeRows(column: Column): Int32Array {
  const compare = valueComparator(column, column);
  let least = 0;
  let greatest = 0;
  for (let row = 1; row < column.length; row++) {
    if (compare(row, greatest) > 0) greatest = row;
    else if (compare(row, least) < 0) least = row;
  }
  return Int32Array.of(least, greatest);
}
