import { COSINE_DISTANCE, COSINE_SIMILARITY, INNER_PRODUCT, L1, L2, L2_SQUARED } from '../constants';
import { sumOfLanes } from './lanes';

function terms(measure: i32, a: v128, b: v128): v128 {
  if (measure === INNER_PRODUCT) return f32x4.mul(a, b);
  const gap = f32x4.sub(a, b);
  return measure === L1 ? f32x4.abs(gap) : f32x4.mul(gap, gap);
}

/** Inlined with a constant `measure`. The order of additions depends on `dimension` alone, so `a` and `b` commute. */
function sumOfTerms(measure: i32, a: usize, b: usize, dimension: usize): f32 {
  const end = a + dimension * 4;
  // Four sums, so that no addition waits for the one before it.
  let first = f32x4.splat(0);
  let second = first;
  let third = first;
  let fourth = first;
  for (const last = a + (dimension & ~15) * 4; a < last; a += 64, b += 64) {
    first = f32x4.add(first, inline.always(terms(measure, v128.load(a), v128.load(b))));
    second = f32x4.add(second, inline.always(terms(measure, v128.load(a, 16), v128.load(b, 16))));
    third = f32x4.add(third, inline.always(terms(measure, v128.load(a, 32), v128.load(b, 32))));
    fourth = f32x4.add(fourth, inline.always(terms(measure, v128.load(a, 48), v128.load(b, 48))));
  }
  for (; a + 16 <= end; a += 16, b += 16) {
    first = f32x4.add(first, inline.always(terms(measure, v128.load(a), v128.load(b))));
  }
  for (; a < end; a += 4, b += 4) {
    second = f32x4.add(second, inline.always(terms(measure, v128.load32_zero(a), v128.load32_zero(b))));
  }
  return sumOfLanes(f32x4.add(f32x4.add(first, second), f32x4.add(third, fourth)));
}

export function squaredDistance(a: usize, b: usize, dimension: usize): f32 {
  return inline.always(sumOfTerms(L2, a, b, dimension));
}

export function dot(a: usize, b: usize, dimension: usize): f32 {
  return inline.always(sumOfTerms(INNER_PRODUCT, a, b, dimension));
}

export function squaredNorm(vector: usize, dimension: usize): f32 {
  return dot(vector, vector, dimension);
}

export function isCosine(measure: i32): bool {
  return measure === COSINE_DISTANCE || measure === COSINE_SIMILARITY;
}

/** What a cosine measure reports when either vector is zero. */
export function zeroVectorValue(measure: i32): f32 {
  return measure === COSINE_DISTANCE ? 2 : 0;
}

/** Leaves one zero and one NaN, so that values which tie have the same bits. */
export function canonical(value: f32): f32 {
  return F32.isNaN(value) ? f32.NaN : value === 0 ? 0 : value;
}

/** The value that SQL reports. Only the cosine measures read the squared norms. */
export function distance(measure: i32, a: usize, b: usize, dimension: usize, aSquare: f32, bSquare: f32): f32 {
  if (measure === L2) return canonical(sqrt(squaredDistance(a, b, dimension)));
  if (measure === L2_SQUARED) return canonical(squaredDistance(a, b, dimension));
  if (measure === L1) return canonical(inline.always(sumOfTerms(L1, a, b, dimension)));
  if (measure === INNER_PRODUCT) return canonical(dot(a, b, dimension));
  return cosineValue(measure, dot(a, b, dimension), aSquare, bSquare);
}

export function cosineValue(measure: i32, product: f32, aSquare: f32, bSquare: f32): f32 {
  if (aSquare === 0 || bSquare === 0) return zeroVectorValue(measure);
  const cosine = min(max(f64(product) / sqrt(f64(aSquare) * f64(bSquare)), -1), 1);
  return canonical(f32(measure === COSINE_DISTANCE ? 1 - cosine : cosine));
}
