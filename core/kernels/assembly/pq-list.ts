import { GROUP_ROWS, INNER_PRODUCT } from '../constants';
import { Codec, decodeWords } from './codec';
import { dot, isCosine, squaredNorm, zeroVectorValue } from './distance';
import { allowedLanes } from './lanes';
import { lookUpCode } from './pq-tables';
import { offer, rankOf } from './ranks';
import { estimateCeiling, reportedValue } from './rq-refine';

// An IVF-PQ list of short codes is scanned with one table of the query's negated dot products, which serves every list.
// All else that a row's distance depends on is in its term.

/**
 * For the words w of a residual from the centroid c, the term is <w,w> + 2<c,w>. Otherwise it is 1 / |w|, or 0 for a
 * zero vector.
 */
export function writeRowTerms(codec: Codec, list: usize, codes: usize, count: usize, terms: usize, spare: usize): void {
  const dimension = codec.dimension;
  const centroid = codec.centroids + list * dimension * 4;
  for (let row: usize = 0; row < count; row++) {
    decodeWords(codec, codes + row * codec.codeBytes, spare);
    const square = squaredNorm(spare, dimension);
    if (codec.centroids !== 0) store<f32>(terms + row * 4, square + 2 * dot(centroid, spare, dimension));
    else store<f32>(terms + row * 4, square <= codec.zeroSquare ? 0 : 1 / sqrt(square));
  }
}

/** Offers every allowed row, and returns the number of candidates. */
export function scanPqList(
  measure: i32,
  table: usize,
  centroidDistance: f32,
  source: i32,
  rowNumbers: usize,
  terms: usize,
  codes: usize,
  codeBytes: usize,
  count: usize,
  mask: usize,
  threshold: i32,
  candidates: usize,
): usize {
  const ceiling = estimateCeiling(measure, threshold);
  const cosine = isCosine(measure);
  let found: usize = 0;
  for (let first: usize = 0; first < count; first += GROUP_ROWS) {
    for (let lanes = allowedLanes(mask, first, count); lanes !== 0; lanes &= lanes - 1) {
      const row = first + ctz(lanes);
      const sum = inline.always(lookUpCode(table, codes + row * codeBytes, codeBytes));
      const term = load<f32>(terms + row * 4);
      const estimate: f32 = cosine
        ? 1 + sum * term
        : measure === INNER_PRODUCT
          ? sum
          : centroidDistance + term + 2 * sum;
      const isZero = cosine && term === 0;
      if (estimate > ceiling && !isZero) continue;
      const value = isZero ? zeroVectorValue(measure) : reportedValue(measure, estimate);
      found = offer(candidates, found, rankOf(measure, value), source, load<i32>(rowNumbers + row * 4), threshold);
    }
  }
  return found;
}
