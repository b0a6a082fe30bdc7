import { squaredNorm } from './distance';
import { largestLane } from './lanes';

/** The largest absolute element. It is NaN or infinite if any element is, since those have the largest bits. */
function magnitudeOf(row: usize, dimension: usize): f32 {
  const end = row + dimension * 4;
  let largest = i32x4.splat(0);
  for (; row + 16 <= end; row += 16) largest = i32x4.max_s(largest, f32x4.abs(v128.load(row)));
  for (; row < end; row += 4) largest = i32x4.max_s(largest, f32x4.abs(v128.load32_zero(row)));
  return largestLane(largest);
}

export function scale(row: usize, dimension: usize, factor: f32): void {
  const end = row + dimension * 4;
  for (const factors = f32x4.splat(factor); row + 16 <= end; row += 16) {
    v128.store(row, f32x4.mul(v128.load(row), factors));
  }
  for (; row < end; row += 4) store<f32>(row, load<f32>(row) * factor);
}

function normalize(row: usize, dimension: usize, magnitude: f32): void {
  // The squares of these would overflow or vanish.
  if (magnitude > 1e15) scale(row, dimension, 1e-25);
  if (magnitude < 1e-15) scale(row, dimension, 1e30);
  scale(row, dimension, 1 / sqrt(squaredNorm(row, dimension)));
}

/**
 * Writes each row's largest absolute element. If it `normalizes`, it scales rows to length 1 instead and writes 1, or
 * 0 for a zero vector. Returns the first row with an element that is not finite, or -1.
 */
export function inspectRows(rows: usize, count: i32, dimension: usize, normalizes: bool, magnitudes: usize): i32 {
  for (let row = 0; row < count; row++, rows += dimension * 4) {
    let magnitude = magnitudeOf(rows, dimension);
    if (!F32.isFinite(magnitude)) return row;
    if (normalizes && magnitude > 0) {
      normalize(rows, dimension, magnitude);
      magnitude = 1;
    }
    store<f32>(magnitudes + row * 4, magnitude);
  }
  return -1;
}
