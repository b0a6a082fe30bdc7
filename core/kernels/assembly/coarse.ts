import { largestLane, roundToIntegers, sumOfIntegerLanes, sumOfLanes } from './lanes';

// Centroids as bytes, a quarter of their size, give a certain lower bound on each one's distance from a query. Only
// the few that may be nearest then need measuring. Four centroids make a group: their facts, then their bytes.

/** What is known of a rounded vector. In a group each field has a lane for each centroid. */
export const STEP: usize = 0;
export const SQUARE: usize = 16;
/** No farther than this from the vector that it stands for. */
const ERROR: usize = 32;
export const FACT_BYTES: usize = 48;
const GROUP: usize = 4;
/** Covers the rounding of floats, here and in the true distance. */
const SLACK: f32 = 1e-4;

function paddedOf(dimension: usize): usize {
  return (dimension + 7) & ~7;
}

function groupBytes(dimension: usize): usize {
  return FACT_BYTES + GROUP * paddedOf(dimension);
}

export function coarseCentroidBytes(count: usize, dimension: usize): usize {
  return ((count + GROUP - 1) / GROUP) * groupBytes(dimension);
}

export function coarseQueryBytes(dimension: usize): usize {
  return FACT_BYTES + 4 * paddedOf(dimension);
}

/** Writes a vector as 16-bit integers up to `limit`, at `out`, which has room for it as floats. */
export function round(vector: usize, dimension: usize, limit: f32, facts: usize, out: usize): void {
  const bytes = paddedOf(dimension) * 4;
  memory.copy(out, vector, 4 * dimension);
  memory.fill(out + 4 * dimension, 0, bytes - 4 * dimension);
  // The floor keeps the scale of a zero vector finite.
  let largest = f32x4.splat(1e-30);
  for (let at: usize = 0; at < bytes; at += 16) largest = f32x4.pmax(largest, f32x4.abs(v128.load(out + at)));
  const step = largestLane(largest) / limit;
  const scale = f32x4.splat(1 / step);
  let squares = f32x4.splat(0);
  for (let at: usize = 0; at < bytes; at += 32) {
    const low = inline.always(roundToIntegers(f32x4.mul(v128.load(out + at), scale)));
    const eight = i16x8.narrow_i32x4_s(low, inline.always(roundToIntegers(f32x4.mul(v128.load(out + at, 16), scale))));
    v128.store(out + at / 2, eight);
    squares = f32x4.add(squares, f32x4.convert_i32x4_s(i32x4.dot_i16x8_s(eight, eight)));
  }
  store<f32>(facts, step, STEP);
  store<f32>(facts, sumOfLanes(squares) * step * step, SQUARE);
  store<f32>(facts, 0.51 * step * sqrt(f32(dimension)), ERROR);
}

/** `spare` holds `coarseQueryBytes`. */
export function coarsenCentroids(centroids: usize, count: usize, dimension: usize, coarse: usize, spare: usize): void {
  for (let list: usize = 0; list < count; list++) {
    const group = coarse + (list / GROUP) * groupBytes(dimension);
    const lane = list % GROUP;
    round(centroids + list * dimension * 4, dimension, 127, group + lane * 4, spare);
    for (let at: usize = 0; at < dimension; at += 8) {
      const eight = v128.load(spare + 2 * at);
      v128.store64_lane(group + FACT_BYTES + at * GROUP + lane * 8, i8x16.narrow_i16x8_s(eight, eight), 0);
    }
  }
}

export function coarsenQuery(query: usize, dimension: usize, coarse: usize): void {
  // Its dot product with any bytes must fit 32 bits.
  round(query, dimension, min<f32>(32000, floor<f32>(1.6e7 / f32(dimension))), coarse, coarse + FACT_BYTES);
}

function dotsOfGroup(integers: usize, bytes: usize, dimension: usize): v128 {
  let a = i32x4.splat(0);
  let b = a;
  let c = a;
  let d = a;
  for (const end = integers + 2 * dimension; integers < end; integers += 16, bytes += 32) {
    const eight = v128.load(integers);
    a = i32x4.add(a, i32x4.dot_i16x8_s(eight, v128.load8x8_s(bytes)));
    b = i32x4.add(b, i32x4.dot_i16x8_s(eight, v128.load8x8_s(bytes, 8)));
    c = i32x4.add(c, i32x4.dot_i16x8_s(eight, v128.load8x8_s(bytes, 16)));
    d = i32x4.add(d, i32x4.dot_i16x8_s(eight, v128.load8x8_s(bytes, 24)));
  }
  return i32x4(sumOfIntegerLanes(a), sumOfIntegerLanes(b), sumOfIntegerLanes(c), sumOfIntegerLanes(d));
}

/** An overflow leaves NaN, which becomes 0 too. */
function atLeastZero(values: v128): v128 {
  return f32x4.pmax(f32x4.splat(0), values);
}

/** Writes a lower bound on the query's squared distance to each centroid, for whole groups. */
export function boundCentroids(query: usize, coarse: usize, count: usize, dimension: usize, out: usize): void {
  const sure = f32x4.splat(1 - SLACK);
  for (let first: usize = 0; first < count; first += GROUP, coarse += groupBytes(dimension)) {
    const dots = f32x4.convert_i32x4_s(inline.always(dotsOfGroup(query + FACT_BYTES, coarse + FACT_BYTES, dimension)));
    const products = f32x4.mul(f32x4.mul(dots, v128.load(coarse, STEP)), v128.load32_splat(query, STEP));
    const squares = f32x4.add(v128.load(coarse, SQUARE), v128.load32_splat(query, SQUARE));
    const between = f32x4.sub(
      f32x4.sub(squares, f32x4.mul(squares, f32x4.splat(SLACK))),
      f32x4.add(products, products),
    );
    const errors = f32x4.add(v128.load(coarse, ERROR), v128.load32_splat(query, ERROR));
    const least = atLeastZero(f32x4.sub(f32x4.sqrt(atLeastZero(between)), errors));
    v128.store(out + first * 4, f32x4.mul(f32x4.mul(least, least), sure));
  }
}
