import { GROUP_ROWS } from '../constants';
import { distance } from './distance';
import { allowedLanes } from './lanes';
import { offer, rankOf } from './ranks';

/** Offers every allowed one of `count` vectors, which their squared norms follow. Returns the number of candidates. */
export function scanVectors(
  measure: i32,
  query: usize,
  querySquare: f32,
  source: i32,
  rowNumbers: usize,
  vectors: usize,
  count: usize,
  dimension: usize,
  mask: usize,
  threshold: i32,
  candidates: usize,
): usize {
  const squares = vectors + count * dimension * 4;
  let found: usize = 0;
  for (let first: usize = 0; first < count; first += GROUP_ROWS) {
    for (let lanes = allowedLanes(mask, first, count); lanes !== 0; lanes &= lanes - 1) {
      const row = first + ctz(lanes);
      const square = load<f32>(squares + row * 4);
      const value = distance(measure, vectors + row * dimension * 4, query, dimension, square, querySquare);
      found = offer(candidates, found, rankOf(measure, value), source, load<i32>(rowNumbers + row * 4), threshold);
    }
  }
  return found;
}
