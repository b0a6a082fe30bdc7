import { GROUP_ROWS } from '../constants';

// A resident IVF-RQ list holds its rows twice, each time as the pass that reads them wants them.
//
//   sign groups, of 16 rows    for each 8 components, a byte per row; then f_add, f_rescale and f_error, an f32 per row
//   records, of one row        the full f_add and f_rescale, 8 bytes of padding, and then the row's levels
//
// Levels are digits of 1, 2, 4 or 8 bits in 16-bit lanes. Digit t of lane j is component 8t + j of its register, so a
// shift and a mask give eight consecutive components.

export const FACTOR_BYTES: usize = GROUP_ROWS * 4;
export const RECORD_HEADER_BYTES: usize = 16;
/** The f_add of a zero vector in a cosine index, whose estimate would mean nothing. No bound prunes it. */
export const ZERO_VECTOR: f32 = f32.NEGATIVE_INFINITY;

const FILE_BLOCK_ROWS: usize = 32;

export function digitBits(bits: usize): usize {
  return bits <= 2 ? bits : bits <= 4 ? 4 : 8;
}

export function signGroupBytes(padded: usize): usize {
  return (padded / 8) * GROUP_ROWS + 3 * FACTOR_BYTES;
}

export function recordBytes(padded: usize, bits: usize): usize {
  return RECORD_HEADER_BYTES + (((padded / 8) * digitBits(bits) + 15) & ~15);
}

export function recordsOf(list: usize, count: usize, padded: usize): usize {
  return list + ((count + GROUP_ROWS - 1) / GROUP_ROWS) * signGroupBytes(padded);
}

/** What a list takes for each 16 rows or part of them. */
export function rqGroupBytes(padded: usize, bits: usize): usize {
  return signGroupBytes(padded) + GROUP_ROWS * recordBytes(padded, bits);
}

/** Gathers one row's levels from its bit planes, whose bytes lie `stride` apart. */
function packLevels(levels: usize, planes: usize, stride: usize, planeBytes: usize, bits: usize): void {
  const laneBits = i16x8(1, 2, 4, 8, 16, 32, 64, 128);
  const width = digitBits(bits);
  const digits: usize = 16 / width;
  const planeGap = planeBytes * stride;
  for (let first: usize = 0; first < planeBytes; first += digits, levels += 16) {
    let packed = i16x8.splat(0);
    for (let digit: usize = 0; digit < min(digits, planeBytes - first); digit++) {
      let level = i16x8.splat(0);
      for (let at = planes + (first + digit) * stride, plane: usize = 0; plane < bits; plane++, at += planeGap) {
        const minusBit = i16x8.eq(v128.and(v128.load8_splat(at), laneBits), laneBits);
        level = i16x8.sub(i16x8.add(level, level), minusBit);
      }
      packed = v128.or(packed, i16x8.shl(level, i32(digit * width)));
    }
    v128.store(levels, packed);
  }
}

/**
 * Re-packs a list's codes and factors from the file's layout. A row whose two f_add both equal `zeroVectorAdd` is marked
 * as a zero vector; pass NaN to mark none. It reads up to 16 bytes past the stored list.
 */
export function packRqList(
  list: usize,
  stored: usize,
  count: usize,
  padded: usize,
  bits: usize,
  zeroVectorAdd: f32,
): void {
  const planeBytes = padded / 8;
  const fields: usize = bits === 1 ? 2 : 5;
  const storedFactors = stored + count * bits * planeBytes;
  let record = recordsOf(list, count, padded);
  for (let row: usize = 0; row < count; row++, record += recordBytes(padded, bits)) {
    const blockStart = row & ~(FILE_BLOCK_ROWS - 1);
    const stride = min(FILE_BLOCK_ROWS, count - blockStart);
    const planes = stored + blockStart * bits * planeBytes + (row - blockStart);
    const group = list + (row / GROUP_ROWS) * signGroupBytes(padded);
    const groupFactors = group + planeBytes * GROUP_ROWS;
    if (row % GROUP_ROWS === 0) {
      for (let byte: usize = 0; byte < planeBytes; byte++) {
        v128.store(group + byte * GROUP_ROWS, v128.load(planes + byte * stride));
      }
      memory.fill(groupFactors, 0, 3 * FACTOR_BYTES);
    }

    const signFactors = storedFactors + (blockStart * fields + row - blockStart) * 4;
    const fullFactors = signFactors + (fields - 2) * stride * 4;
    const signAdd = load<f32>(signFactors);
    const fullAdd = load<f32>(fullFactors);
    // Unit vectors lie about 0.5 away.
    const isZero = abs(signAdd - zeroVectorAdd) < 1e-3 && abs(fullAdd - zeroVectorAdd) < 1e-3;
    const lane = groupFactors + (row % GROUP_ROWS) * 4;
    store<f32>(lane, isZero ? ZERO_VECTOR : signAdd);
    store<f32>(lane, load<f32>(signFactors + stride * 4), FACTOR_BYTES);
    if (bits > 1) store<f32>(lane, load<f32>(signFactors + stride * 8), 2 * FACTOR_BYTES);
    store<f32>(record, isZero ? ZERO_VECTOR : fullAdd);
    store<f32>(record, load<f32>(fullFactors + stride * 4), 4);
    packLevels(record + RECORD_HEADER_BYTES, planes, stride, planeBytes, bits);
  }
}
