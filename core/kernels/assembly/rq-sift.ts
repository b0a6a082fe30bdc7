import { GROUP_ROWS } from '../constants';
import { allowedLanes } from './lanes';
import { FACTOR_BYTES, signFactorsOf, signGroupBytes } from './rq-list';

// A sifted list holds the sign groups of a list's allowed rows alone, packed together, and then each row's place in the
// list as an i32. The first pass then costs what the allowed rows cost, and the second finds their records in the list.

/** What a sifted list takes for each 16 rows or part of them. */
export function siftedGroupBytes(padded: usize): usize {
  return signGroupBytes(padded) + GROUP_ROWS * 4;
}

export function placesOf(sifted: usize, allowed: usize, padded: usize): usize {
  return sifted + ((allowed + GROUP_ROWS - 1) / GROUP_ROWS) * signGroupBytes(padded);
}

function copySigns(from: usize, fromLane: usize, to: usize, toLane: usize, padded: usize): void {
  for (let at: usize = 0; at < (padded / 8) * GROUP_ROWS; at += GROUP_ROWS) {
    store<u8>(to + at + toLane, load<u8>(from + at + fromLane));
  }
  for (let at: usize = 0; at < 3 * FACTOR_BYTES; at += FACTOR_BYTES) {
    store<f32>(signFactorsOf(to, padded) + at + toLane * 4, load<f32>(signFactorsOf(from, padded) + at + fromLane * 4));
  }
}

/** `allowed` is the number of rows in `mask`. */
export function siftRqList(list: usize, count: usize, mask: usize, allowed: usize, padded: usize, sifted: usize): void {
  const size = signGroupBytes(padded);
  const places = placesOf(sifted, allowed, padded);
  memory.fill(sifted, 0, places - sifted);
  let kept: usize = 0;
  for (let first: usize = 0; first < count; first += GROUP_ROWS, list += size) {
    for (let lanes = allowedLanes(mask, first, count); lanes !== 0; lanes &= lanes - 1, kept++) {
      const lane: usize = ctz(lanes);
      copySigns(list, lane, sifted + (kept / GROUP_ROWS) * size, kept % GROUP_ROWS, padded);
      store<u32>(places + kept * 4, u32(first + lane));
    }
  }
}
