import { COSINE_DISTANCE, GROUP_ROWS, INNER_PRODUCT, L2 } from '../constants';
import { Codec, decodeRow, measureRow } from './codec';
import { isCosine, squaredNorm } from './distance';
import { scale } from './inspect';
import { offer, rankOf } from './ranks';
import { rotateRows } from './rotate-rows';
import { rotate } from './rotation';
import { lanesAtMost } from './rq-bounds';
import { encodeSpareBytes, sketchRow } from './rq-encode';
import { signFactorsOf, signGroupBytes, ZERO_VECTOR } from './rq-list';
import { estimateCeiling } from './rq-refine';
import { placesOf } from './rq-sift';

// An IVF-SQ or IVF-PQ list is searched as an IVF-RQ list is. Its rows are decoded and given sign groups, which bound
// their distances, and only the rows that survive the bounds are decoded again and measured.

/** Rows are rotated this many at a time. */
const BATCH: usize = 4;

/** The centroid, a batch decoded and rotated, and what the rotation and the encoder overwrite. */
export function codedSpareBytes(padded: usize): usize {
  return (2 + 4 * BATCH) * padded * 4 + encodeSpareBytes(padded);
}

/** Writes a list's sign groups. `plan` is the rotation that the queries will have. */
export function sketchCodedList(
  measure: i32,
  codec: Codec,
  list: usize,
  centroid: usize,
  codes: usize,
  count: usize,
  plan: usize,
  padded: usize,
  signs: usize,
  spare: usize,
): void {
  const dimension = codec.dimension;
  const metric = isCosine(measure) ? COSINE_DISTANCE : measure === INNER_PRODUCT ? INNER_PRODUCT : L2;
  const decoded = spare + padded * 4;
  const rotated = decoded + (BATCH + 1) * padded * 4;
  const rest = rotated + BATCH * padded * 4;
  memory.fill(spare, 0, padded * 4);
  memory.copy(spare, centroid, dimension * 4);
  rotate(plan, padded, spare, rest);
  memory.fill(signs, 0, ((count + GROUP_ROWS - 1) / GROUP_ROWS) * signGroupBytes(padded));

  for (let first: usize = 0; first < count; first += BATCH) {
    const rows = min<usize>(BATCH, count - first);
    let zeros: usize = 0;
    for (let row: usize = 0; row < rows; row++) {
      const vector = decoded + row * dimension * 4;
      decodeRow(codec, list, codes + (first + row) * codec.codeBytes, vector);
      if (metric !== COSINE_DISTANCE) continue;
      const square = squaredNorm(vector, dimension);
      if (square <= codec.zeroSquare) zeros |= 1 << row;
      else scale(vector, dimension, 1 / sqrt(square));
    }
    rotateRows(plan, decoded, rows, dimension, padded, rotated, rest);
    const group = signs + (first / GROUP_ROWS) * signGroupBytes(padded);
    for (let row: usize = 0; row < rows; row++) {
      const lane = (first + row) % GROUP_ROWS;
      sketchRow(metric, rotated + row * padded * 4, spare, padded, group, lane, rest);
      if ((zeros >> row) & 1) store<f32>(signFactorsOf(group, padded) + lane * 4, ZERO_VECTOR);
    }
  }
}

/**
 * Measures the rows whose bound is within `cutoff` and could still reach `threshold`, strikes their bounds out, and
 * returns the number of candidates. The bounds are of `bounded` rows: the list's, or its `sifted` form's if that is not 0.
 */
export function scoreCodedList(
  measure: i32,
  codec: Codec,
  query: usize,
  source: i32,
  list: usize,
  rowNumbers: usize,
  codes: usize,
  sifted: usize,
  bounded: usize,
  padded: usize,
  bounds: usize,
  cutoff: f32,
  threshold: i32,
  spare: usize,
  candidates: usize,
): usize {
  const limits = f32x4.splat(min(cutoff, estimateCeiling(measure, threshold)));
  const places = placesOf(sifted, bounded, padded);
  let found: usize = 0;
  for (let first: usize = 0; first < bounded; first += GROUP_ROWS) {
    for (let lanes = inline.always(lanesAtMost(bounds + first * 4, limits)); lanes !== 0; lanes &= lanes - 1) {
      const at = (first + ctz(lanes)) * 4;
      store<f32>(bounds + at, f32.NaN);
      const row: usize = sifted === 0 ? at / 4 : load<u32>(places + at);
      const value = measureRow(measure, codec, list, codes + row * codec.codeBytes, query, spare);
      found = offer(candidates, found, rankOf(measure, value), source, load<i32>(rowNumbers + row * 4), threshold);
    }
  }
  return found;
}
