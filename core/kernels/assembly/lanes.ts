import { GROUP_ROWS } from '../constants';

export function sumOfLanes(lanes: v128): f32 {
  const low = f32x4.extract_lane(lanes, 0) + f32x4.extract_lane(lanes, 1);
  return low + (f32x4.extract_lane(lanes, 2) + f32x4.extract_lane(lanes, 3));
}

export function largestLane(lanes: v128): f32 {
  const low = max(f32x4.extract_lane(lanes, 0), f32x4.extract_lane(lanes, 1));
  return max(low, max(f32x4.extract_lane(lanes, 2), f32x4.extract_lane(lanes, 3)));
}

export function sumOfIntegerLanes(lanes: v128): i32 {
  const low = i32x4.extract_lane(lanes, 0) + i32x4.extract_lane(lanes, 1);
  return low + i32x4.extract_lane(lanes, 2) + i32x4.extract_lane(lanes, 3);
}

/** A bit for each allowed row of the group that starts at row `first`. `mask` holds 16 bits a group; 0 allows all. */
export function allowedLanes(mask: usize, first: usize, count: usize): i32 {
  if (mask !== 0) return load<u16>(mask + (first / GROUP_ROWS) * 2);
  return (1 << i32(min<usize>(count - first, GROUP_ROWS))) - 1;
}

export function roundToIntegers(values: v128): v128 {
  // Adding 1.5 * 2^23 leaves the nearest integer in the low bits; x64 has no cheap saturating conversion.
  const shift = f32x4.splat(12582912);
  return i32x4.sub(f32x4.add(values, shift), shift);
}
