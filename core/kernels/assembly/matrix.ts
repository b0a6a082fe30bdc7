import { dot, squaredNorm } from './distance';
import { sumOfLanes } from './lanes';

function withProduct(sums: v128, a: v128, b: v128): v128 {
  return f32x4.add(sums, f32x4.mul(a, b));
}

/** Writes the dot products of `vector` with four rows. */
function multiplyFour(vector: usize, rows: usize, length: usize, out: usize): void {
  const bytes = length * 4;
  const whole = bytes & ~15;
  let a = f32x4.splat(0);
  let b = a;
  let c = a;
  let d = a;
  for (let at: usize = 0; at < whole; at += 16) {
    const four = v128.load(vector + at);
    a = inline.always(withProduct(a, four, v128.load(rows + at)));
    b = inline.always(withProduct(b, four, v128.load(rows + bytes + at)));
    c = inline.always(withProduct(c, four, v128.load(rows + 2 * bytes + at)));
    d = inline.always(withProduct(d, four, v128.load(rows + 3 * bytes + at)));
  }
  let sums = f32x4(sumOfLanes(a), sumOfLanes(b), sumOfLanes(c), sumOfLanes(d));
  for (let at = whole; at < bytes; at += 4) {
    const row = rows + at;
    const four = f32x4(load<f32>(row), load<f32>(row + bytes), load<f32>(row + 2 * bytes), load<f32>(row + 3 * bytes));
    sums = withProduct(sums, v128.load32_splat(vector + at), four);
  }
  v128.store(out, sums);
}

/** For each of `count` vectors, writes its dot products with all the matrix's rows. Both are `length` long. */
export function multiplyRows(
  vectors: usize,
  count: usize,
  matrix: usize,
  rows: usize,
  length: usize,
  out: usize,
): void {
  const bytes = length * 4;
  // A few rows of the matrix meet every vector while they are in the nearest cache.
  for (let row: usize = 0; row < rows; row += row + 4 <= rows ? 4 : 1) {
    for (let at: usize = 0; at < count; at++) {
      const target = out + (at * rows + row) * 4;
      if (row + 4 <= rows) multiplyFour(vectors + at * bytes, matrix + row * bytes, length, target);
      else store<f32>(target, dot(vectors + at * bytes, matrix + row * bytes, length));
    }
  }
}

function turn(a: usize, b: usize, length: usize, cosine: f32, sine: f32): void {
  const cosines = f32x4.splat(cosine);
  const sines = f32x4.splat(sine);
  for (let at: usize = 0; at < length * 4; at += 16) {
    const x = v128.load(a + at);
    const y = v128.load(b + at);
    v128.store(a + at, f32x4.sub(f32x4.mul(x, cosines), f32x4.mul(y, sines)));
    v128.store(b + at, f32x4.add(f32x4.mul(x, sines), f32x4.mul(y, cosines)));
  }
}

/**
 * One sweep of Jacobi's one-sided method over `count` rows of 2 x `half` floats: each pair is turned until their first
 * halves are orthogonal. If those start as a covariance matrix and the second halves as the identity, the second halves
 * tend to its eigenvectors. `half` is a multiple of 4.
 */
export function orthogonalizeRows(rows: usize, count: usize, half: usize): void {
  const end = rows + count * half * 8;
  for (let a = rows; a < end; a += half * 8) {
    for (let b = a + half * 8; b < end; b += half * 8) {
      const between = f64(dot(a, b, half));
      const first = f64(squaredNorm(a, half));
      const second = f64(squaredNorm(b, half));
      if (!(between * between > 1e-8 * first * second + 1e-30)) continue;
      const cotangent = (second - first) / (2 * between);
      const tangent = copysign<f64>(1, cotangent) / (abs(cotangent) + sqrt(1 + cotangent * cotangent));
      const cosine = 1 / sqrt(1 + tangent * tangent);
      turn(a, b, 2 * half, f32(cosine), f32(cosine * tangent));
    }
  }
}
