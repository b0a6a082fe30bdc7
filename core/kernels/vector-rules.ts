import type { Column } from '../columns/column.ts';
import { GrebeError } from '../errors.ts';
import { LIMITS } from '../limits.ts';

/** The elements in one row of an ARRAY<FLOAT> column. NULL counts as empty: neither has a distance. */
export function dimensionAt(vectors: Column, row: number): number {
  return vectors.nulls?.[row] === 1 ? 0 : vectors.offsets[row + 1]! - vectors.offsets[row]!;
}

export function hasNullElement(vectors: Column, row: number): boolean {
  const { nulls } = vectors.children[0]!;
  if (nulls === null) return false;
  for (let at = vectors.offsets[row]!; at < vectors.offsets[row + 1]!; at++) if (nulls[at] === 1) return true;
  return false;
}

export function checkDimensionLimit(dimension: number): void {
  if (dimension <= LIMITS.vectorDimensions) return;
  const message = `A vector has ${dimension} dimensions. Use vectors of at most ${LIMITS.vectorDimensions}.`;
  throw new GrebeError('LIMIT_EXCEEDED', message);
}

export function dimensionMismatch(left: number, right: number): GrebeError {
  const cause = `Cannot measure the distance between vectors of ${left} and ${right} dimensions.`;
  return new GrebeError('DIMENSION_MISMATCH', `${cause} Give both the same number of elements.`);
}

export function nullElement(): GrebeError {
  const message = 'A vector given to a distance function has a NULL element. Replace it, or filter the row out.';
  return new GrebeError('INVALID_ARGUMENT', message);
}
