import { GROUP_ROWS, INNER_PRODUCT, L2 } from '../constants';
import { largestLane, roundToIntegers, sumOfLanes } from './lanes';
import { FACTOR_BYTES, factorFields, signFactorsOf } from './rq-list';

// An encoded row is its bit planes, sign first, and then its factors. With r the residual and c the centroid, both
// rotated, the code y has half-integer components, and r is close to a multiple of it.

/** A residual below this is taken for zero: its reciprocal would overflow. */
const SMALLEST_RESIDUAL: f32 = 1e-37;

/** The row being encoded. Its residual is held in units of its largest component, where no square overflows. */
@unmanaged
class Residual {
  unit: f64;
  /** <r,r> and <r,c>, with r in units. */
  square: f64;
  alongCentroid: f64;
  /** <r,y>, <y,y> and <c,y> of the code that was made last. */
  fit: f64;
  codeSquare: f64;
  codeAlongCentroid: f64;
}

const RESIDUAL_HEADER_BYTES: usize = 64;

function componentsOf(residual: Residual): usize {
  return changetype<usize>(residual) + RESIDUAL_HEADER_BYTES;
}

export function encodedRowBytes(padded: usize, bits: usize): usize {
  return (bits * padded) / 8 + factorFields(bits) * 4;
}

export function encodeSpareBytes(padded: usize): usize {
  return RESIDUAL_HEADER_BYTES + padded * 4;
}

function withSignOf(magnitudes: v128, signed: v128): v128 {
  return v128.xor(magnitudes, v128.xor(signed, f32x4.abs(signed)));
}

/** Returns the largest absolute component. */
export function subtract(row: usize, centroid: usize, bytes: usize, out: usize): f32 {
  let even = f32x4.splat(0);
  let odd = even;
  for (let at: usize = 0; at < bytes; at += 32) {
    const low = f32x4.sub(v128.load(row + at), v128.load(centroid + at));
    const high = f32x4.sub(v128.load(row + at, 16), v128.load(centroid + at, 16));
    v128.store(out + at, low);
    v128.store(out + at, high, 16);
    even = f32x4.pmax(even, f32x4.abs(low));
    odd = f32x4.pmax(odd, f32x4.abs(high));
  }
  return largestLane(f32x4.pmax(even, odd));
}

/** Fills `residual`, with the sign code as its code. */
function takeResidual(residual: Residual, row: usize, centroid: usize, bytes: usize): void {
  const components = componentsOf(residual);
  const largest = subtract(row, centroid, bytes, components);
  const scale = f32x4.splat(largest < SMALLEST_RESIDUAL ? 0 : 1 / largest);
  let squares = f32x4.splat(0);
  let alongCentroid = squares;
  let magnitudes = squares;
  let signedCentroid = squares;
  for (let at: usize = 0; at < bytes; at += 16) {
    const r = f32x4.mul(v128.load(components + at), scale);
    const c = v128.load(centroid + at);
    v128.store(components + at, r);
    squares = f32x4.add(squares, f32x4.mul(r, r));
    alongCentroid = f32x4.add(alongCentroid, f32x4.mul(r, c));
    magnitudes = f32x4.add(magnitudes, f32x4.abs(r));
    signedCentroid = f32x4.add(signedCentroid, inline.always(withSignOf(c, r)));
  }
  residual.unit = largest;
  residual.square = sumOfLanes(squares);
  residual.alongCentroid = sumOfLanes(alongCentroid);
  residual.fit = sumOfLanes(magnitudes) / 2;
  residual.codeSquare = f64(bytes / 16);
  residual.codeAlongCentroid = sumOfLanes(signedCentroid) / 2;
}

/** The magnitudes of the code: 1/2, 3/2 and so on, up to `top` + 1/2. */
function codeMagnitudes(magnitudes: v128, inverseStep: v128, top: v128, half: v128): v128 {
  return f32x4.add(f32x4.floor(f32x4.pmin(f32x4.mul(magnitudes, inverseStep), top)), half);
}

/** <r,y>^2 / <y,y>, which is largest for the code that points most nearly along r. */
function qualityOf(components: usize, bytes: usize, step: f32, top: f32): f64 {
  const inverseStep = f32x4.splat(1 / step);
  const tops = f32x4.splat(top);
  const half = f32x4.splat(0.5);
  let fit = f32x4.splat(0);
  let squares = fit;
  for (let at = components; at < components + bytes; at += 32) {
    const low = f32x4.abs(v128.load(at));
    const high = f32x4.abs(v128.load(at, 16));
    const lowCode = inline.always(codeMagnitudes(low, inverseStep, tops, half));
    const highCode = inline.always(codeMagnitudes(high, inverseStep, tops, half));
    fit = f32x4.add(fit, f32x4.add(f32x4.mul(low, lowCode), f32x4.mul(high, highCode)));
    squares = f32x4.add(squares, f32x4.add(f32x4.mul(lowCode, lowCode), f32x4.mul(highCode, highCode)));
  }
  const total = f64(sumOfLanes(fit));
  return (total * total) / sumOfLanes(squares);
}

/** The step of the best uniform quantizer for a standard normal variable (Max, 1960, and its continuation). */
function normalStep(bits: usize): f32 {
  if (bits <= 4) return bits === 2 ? 0.9957 : bits === 3 ? 0.586 : 0.3352;
  return bits === 5 ? 0.1881 : bits === 6 ? 0.1041 : bits === 7 ? 0.0569 : 0.0308;
}

/**
 * Rotated components are close to normal. With few levels the best step is the normal distribution's, and with many it
 * is the one that just covers the largest component. This tries three steps around a blend of the two.
 */
function chooseStep(residual: Residual, padded: usize, bits: usize): f32 {
  const levels = f32(1 << (i32(bits) - 1));
  const normal = normalStep(bits) * sqrt(f32(residual.square) / f32(padded));
  const coverage = min<f32>(max<f32>((f32(bits) - 3.3) / 4.3, 0), 1);
  const spread = min<f32>(0.05, 1.6 / levels);
  const blend: f32 = (1 - coverage) * normal + coverage / levels;
  // Between the two extremes, the best step lies a little below the blend.
  const centre: f32 = blend * (1 - 1.6 * coverage * (1 - coverage) * spread);
  let best = centre;
  let bestQuality: f64 = 0;
  for (let offset: f32 = -1; offset <= 1 && centre > 0; offset++) {
    const step = centre * (1 + offset * spread);
    const quality = qualityOf(componentsOf(residual), padded * 4, step, levels - 1);
    if (quality > bestQuality) best = step;
    bestQuality = max(quality, bestQuality);
  }
  return best;
}

/** Makes the code for `step`, and replaces the residual's components with its levels as i32. */
function quantize(residual: Residual, centroid: usize, bytes: usize, step: f32, top: f32): void {
  const components = componentsOf(residual);
  const inverseStep = f32x4.splat(step > 0 ? 1 / step : 0);
  const tops = f32x4.splat(top);
  const half = f32x4.splat(0.5);
  const middle = f32x4.splat(top + 0.5);
  let fit = f32x4.splat(0);
  let squares = fit;
  let alongCentroid = fit;
  for (let at: usize = 0; at < bytes; at += 16) {
    const r = v128.load(components + at);
    const y = inline.always(withSignOf(inline.always(codeMagnitudes(f32x4.abs(r), inverseStep, tops, half)), r));
    fit = f32x4.add(fit, f32x4.mul(r, y));
    squares = f32x4.add(squares, f32x4.mul(y, y));
    alongCentroid = f32x4.add(alongCentroid, f32x4.mul(v128.load(centroid + at), y));
    v128.store(components + at, inline.always(roundToIntegers(f32x4.add(y, middle))));
  }
  residual.fit = sumOfLanes(fit);
  residual.codeSquare = sumOfLanes(squares);
  residual.codeAlongCentroid = sumOfLanes(alongCentroid);
}

function sixteenBytes(integers: usize): v128 {
  const low = i16x8.narrow_i32x4_s(v128.load(integers), v128.load(integers, 16));
  return i8x16.narrow_i16x8_u(low, i16x8.narrow_i32x4_s(v128.load(integers, 32), v128.load(integers, 48)));
}

function writePlanes(levels: usize, padded: usize, bits: usize, planes: usize): void {
  const planeBytes = padded / 8;
  const end = planes + bits * planeBytes;
  for (let first = planes; first < planes + planeBytes; first += 4, levels += 128) {
    // Each plane's bit in turn is the top one of its byte.
    let low = i16x8.shl(inline.always(sixteenBytes(levels)), 8 - i32(bits));
    let high = i16x8.shl(inline.always(sixteenBytes(levels + 64)), 8 - i32(bits));
    for (let at = first; at < end; at += planeBytes) {
      store<i32>(at, i8x16.bitmask(low) | (i8x16.bitmask(high) << 16));
      low = i8x16.add(low, low);
      high = i8x16.add(high, high);
    }
  }
}

function storeFinite(at: usize, value: f64): void {
  store<f32>(at, f32(min<f64>(max<f64>(value, -f32.MAX_VALUE), f32.MAX_VALUE)));
}

/** Writes f_add and f_rescale of the residual's code, and f_error too if asked. */
function writeFactors(measure: i32, residual: Residual, hasError: bool, out: usize): void {
  const weight = residual.unit * (measure === L2 ? 2 : 1);
  const square = residual.square;
  const scale = residual.fit > 0 ? square / residual.fit : 0;
  const base = measure === INNER_PRODUCT ? -residual.alongCentroid : (square * residual.unit) / 2;
  storeFinite(out, weight * (base + scale * residual.codeAlongCentroid));
  storeFinite(out + 4, -weight * scale);
  if (hasError) storeFinite(out + 8, weight * sqrt(max<f64>(scale * scale * residual.codeSquare - square, 0)));
}

export function encodeRow(
  measure: i32,
  row: usize,
  centroid: usize,
  padded: usize,
  bits: usize,
  out: usize,
  spare: usize,
): void {
  const residual = changetype<Residual>(spare);
  const factors = out + (bits * padded) / 8;
  takeResidual(residual, row, centroid, padded * 4);
  writeFactors(measure, residual, bits > 1, factors);
  const step: f32 = bits > 1 ? chooseStep(residual, padded, bits) : 1;
  quantize(residual, centroid, padded * 4, step, f32((1 << (i32(bits) - 1)) - 1));
  if (bits > 1) writeFactors(measure, residual, false, factors + 12);
  writePlanes(componentsOf(residual), padded, bits, out);
}

/** Encodes rotated rows against the centroids of their `lists`. `spare` has room for two padded rows. */
export function encodeRqRows(
  measure: i32,
  rows: usize,
  count: usize,
  padded: usize,
  bits: usize,
  centroids: usize,
  lists: usize,
  out: usize,
  spare: usize,
): void {
  for (let row: usize = 0; row < count; row++, out += encodedRowBytes(padded, bits)) {
    const centroid = centroids + load<u32>(lists + row * 4) * padded * 4;
    encodeRow(measure, rows + row * padded * 4, centroid, padded, bits, out, spare);
  }
}

/** Writes just the signs of a rotated row and their factors, to one lane of a resident sign group. */
export function sketchRow(
  measure: i32,
  row: usize,
  centroid: usize,
  padded: usize,
  group: usize,
  lane: usize,
  spare: usize,
): void {
  const residual = changetype<Residual>(spare);
  const components = componentsOf(residual);
  takeResidual(residual, row, centroid, padded * 4);
  for (let byte: usize = 0; byte < padded / 8; byte++) {
    const eight = components + byte * 32;
    const negative = i32x4.bitmask(v128.load(eight)) | (i32x4.bitmask(v128.load(eight, 16)) << 4);
    store<u8>(group + byte * GROUP_ROWS + lane, u8(~negative));
  }
  writeFactors(measure, residual, true, components);
  for (let field: usize = 0; field < 3; field++) {
    store<f32>(signFactorsOf(group, padded) + field * FACTOR_BYTES + lane * 4, load<f32>(components + field * 4));
  }
}
