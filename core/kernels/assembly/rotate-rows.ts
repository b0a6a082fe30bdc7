import { ROUNDS } from './rotation';

// The rotation of four rows at once, one to a lane. A register then holds one component, so no butterfly needs a
// shuffle and the permutation moves whole registers. The result has the same bits as `rotate` gives.

/** Elements are clamped to this, so that no sum of rotated rows overflows. Their squares have long done so. */
const LARGEST_ELEMENT: f32 = 1e28;
/** 64 components. */
const RUN_BYTES: usize = 1024;

/** Transposes 4 x 4 floats. The registers on each side lie a stride apart. */
function transposeFloats(from: usize, fromStride: usize, to: usize, toStride: usize): void {
  const a = v128.load(from);
  const b = v128.load(from + fromStride);
  const c = v128.load(from + 2 * fromStride);
  const d = v128.load(from + 3 * fromStride);
  const lowAb = v128.shuffle<f32>(a, b, 0, 4, 1, 5);
  const lowCd = v128.shuffle<f32>(c, d, 0, 4, 1, 5);
  const highAb = v128.shuffle<f32>(a, b, 2, 6, 3, 7);
  const highCd = v128.shuffle<f32>(c, d, 2, 6, 3, 7);
  v128.store(to, v128.shuffle<f64>(lowAb, lowCd, 0, 2));
  v128.store(to + toStride, v128.shuffle<f64>(lowAb, lowCd, 1, 3));
  v128.store(to + 2 * toStride, v128.shuffle<f64>(highAb, highCd, 0, 2));
  v128.store(to + 3 * toStride, v128.shuffle<f64>(highAb, highCd, 1, 3));
}

function clamp(start: usize, end: usize): void {
  const limits = f32x4.splat(LARGEST_ELEMENT);
  for (let at = start; at < end; at += 16) {
    v128.store(at, f32x4.pmax(f32x4.pmin(v128.load(at), limits), f32x4.neg(limits)));
  }
}

// A run takes two passes of three levels each. The first applies the factors, and the second the permutation.
// `table` points at the factors or the destinations of the eight components. All are inlined with a constant `isFirst`.

function input(isFirst: bool, at: usize, table: usize, place: usize): v128 {
  if (isFirst) return f32x4.mul(v128.load(at + place * 16), v128.load32_splat(table + place * 4));
  return v128.load(at + place * 128);
}

function output(isFirst: bool, at: usize, table: usize, target: usize, place: usize, value: v128): void {
  if (isFirst) v128.store(at + place * 16, value);
  else v128.store(target + load<u32>(table + place * 32) * 16, value);
}

function transformEight(isFirst: bool, at: usize, table: usize, target: usize): void {
  const a0 = inline.always(input(isFirst, at, table, 0));
  const a1 = inline.always(input(isFirst, at, table, 1));
  const a2 = inline.always(input(isFirst, at, table, 2));
  const a3 = inline.always(input(isFirst, at, table, 3));
  const a4 = inline.always(input(isFirst, at, table, 4));
  const a5 = inline.always(input(isFirst, at, table, 5));
  const a6 = inline.always(input(isFirst, at, table, 6));
  const a7 = inline.always(input(isFirst, at, table, 7));
  const b0 = f32x4.add(a0, a1);
  const b1 = f32x4.sub(a0, a1);
  const b2 = f32x4.add(a2, a3);
  const b3 = f32x4.sub(a2, a3);
  const b4 = f32x4.add(a4, a5);
  const b5 = f32x4.sub(a4, a5);
  const b6 = f32x4.add(a6, a7);
  const b7 = f32x4.sub(a6, a7);
  const c0 = f32x4.add(b0, b2);
  const c1 = f32x4.add(b1, b3);
  const c2 = f32x4.sub(b0, b2);
  const c3 = f32x4.sub(b1, b3);
  const c4 = f32x4.add(b4, b6);
  const c5 = f32x4.add(b5, b7);
  const c6 = f32x4.sub(b4, b6);
  const c7 = f32x4.sub(b5, b7);
  inline.always(output(isFirst, at, table, target, 0, f32x4.add(c0, c4)));
  inline.always(output(isFirst, at, table, target, 1, f32x4.add(c1, c5)));
  inline.always(output(isFirst, at, table, target, 2, f32x4.add(c2, c6)));
  inline.always(output(isFirst, at, table, target, 3, f32x4.add(c3, c7)));
  inline.always(output(isFirst, at, table, target, 4, f32x4.sub(c0, c4)));
  inline.always(output(isFirst, at, table, target, 5, f32x4.sub(c1, c5)));
  inline.always(output(isFirst, at, table, target, 6, f32x4.sub(c2, c6)));
  inline.always(output(isFirst, at, table, target, 7, f32x4.sub(c3, c7)));
}

/** Overwrites `source`. */
function applyRound(factors: usize, padded: usize, source: usize, target: usize): void {
  const destinations = factors + padded * 4;
  for (let run: usize = 0; run < padded * 16; run += RUN_BYTES) {
    for (let at = run; at < run + RUN_BYTES; at += 128) {
      inline.always(transformEight(true, source + at, factors + at / 4, target));
    }
    for (let at = run; at < run + 128; at += 16) {
      inline.always(transformEight(false, source + at, destinations + at / 4, target));
    }
  }
}

/**
 * Writes the rows zero-padded and rotated. Both `rows` and `out` need room for a multiple of four rows, `rows` for
 * 12 bytes more, and `spare` for eight padded rows.
 */
export function rotateRows(
  plan: usize,
  rows: usize,
  count: usize,
  dimension: usize,
  padded: usize,
  out: usize,
  spare: usize,
): void {
  const other = spare + padded * 16;
  for (let row: usize = 0; row < count; row += 4, rows += dimension * 16, out += padded * 16) {
    for (let i: usize = 0; i < dimension; i += 4) {
      inline.always(transposeFloats(rows + i * 4, dimension * 4, spare + i * 16, 16));
    }
    clamp(spare, spare + dimension * 16);
    memory.fill(spare + dimension * 16, 0, (padded - dimension) * 16);
    for (let round: usize = 0; round < ROUNDS; round += 2) {
      applyRound(plan + round * padded * 8, padded, spare, other);
      applyRound(plan + (round + 1) * padded * 8, padded, other, spare);
    }
    for (let i: usize = 0; i < padded; i += 4) {
      inline.always(transposeFloats(spare + i * 16, 16, out + i * 4, padded * 4));
    }
  }
}
