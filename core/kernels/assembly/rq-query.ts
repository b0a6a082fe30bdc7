import { largestLane, roundToIntegers, sumOfIntegerLanes, sumOfLanes } from './lanes';

/**
 * A rotated query q in the two forms that IVF-RQ lists are scanned with. These fields are followed by one table of
 * 16 bytes for each four components, and then by q as 16-bit integers.
 */
@unmanaged
export class RqQuery {
  padded: usize;
  /** For a sign code y, <q,y> is `tableBase` plus `tableStep` times the sum of its table entries. */
  tableBase: f32;
  tableStep: f32;
  /** q is `integerStep` times its integers. */
  integerStep: f32;
  integerSum: i32;
  // V8 can recompute a constant or another loop invariant in every turn of a loop, but not one that comes from memory.
  nibbleMask: i32;
  /** These three belong to the list that is being bounded. */
  listBase: f32;
  codeNoise: f32;
  tableNoise: f32;
}

const HEADER_BYTES: usize = 64;
/** One-bit codes are read 128 components at a time, which can be 64 more than there are. */
const SURPLUS_INTEGER_BYTES: usize = 128;

export function tablesOf(query: RqQuery): usize {
  return changetype<usize>(query) + HEADER_BYTES;
}

export function integersOf(query: RqQuery): usize {
  return tablesOf(query) + query.padded * 4;
}

export function rqQueryBytes(padded: usize): usize {
  return HEADER_BYTES + padded * 6 + SURPLUS_INTEGER_BYTES;
}

/** Entry n is the sum of the components whose bit is set in n, less the lowest such sum. */
function writeTable(table: usize, four: v128): void {
  const lowest = f32x4.splat(sumOfLanes(f32x4.pmin(four, f32x4.splat(0))));
  const first = f32x4.mul(v128.shuffle<f32>(four, four, 0, 0, 0, 0), f32x4(0, 1, 0, 1));
  const second = f32x4.mul(v128.shuffle<f32>(four, four, 1, 1, 1, 1), f32x4(0, 0, 1, 1));
  const third = v128.shuffle<f32>(four, four, 2, 2, 2, 2);
  const fourth = v128.shuffle<f32>(four, four, 3, 3, 3, 3);
  const low = f32x4.sub(f32x4.add(first, second), lowest);
  const high = f32x4.add(low, fourth);
  const lowEntries = i16x8.narrow_i32x4_s(roundToIntegers(low), roundToIntegers(f32x4.add(low, third)));
  const highEntries = i16x8.narrow_i32x4_s(roundToIntegers(high), roundToIntegers(f32x4.add(high, third)));
  v128.store(table, i8x16.narrow_i16x8_u(lowEntries, highEntries));
}

export function prepareRqQuery(query: RqQuery, rotated: usize, padded: usize): void {
  const bytes = padded * 4;
  let largest = f32x4.splat(0);
  let total: f32 = 0;
  // The floor keeps the scales of a zero query finite.
  let widestTable: f32 = 1e-30;
  for (let at: usize = 0; at < bytes; at += 16) {
    const magnitudes = f32x4.abs(v128.load(rotated + at));
    const range = sumOfLanes(magnitudes);
    largest = f32x4.pmax(largest, magnitudes);
    total += range;
    if (range > widestTable) widestTable = range;
  }
  // Four entries must add up within a byte, and all of a row's within 16 bits.
  const topEntry = min<usize>(63, 0xffff / (padded / 4));
  query.padded = padded;
  query.nibbleMask = 0x0f0f0f0f;
  query.tableBase = -total / 2;
  query.tableStep = widestTable / f32(topEntry);
  // The integers must fit 16 bits, and their dot product with an 8-bit code 32.
  query.integerStep = max(max(largestLane(largest), widestTable / 4) / 32767, total / 8e6);

  const tableScale = f32x4.splat(1 / query.tableStep);
  const integerScale = f32x4.splat(1 / query.integerStep);
  const tables = tablesOf(query);
  const integers = integersOf(query);
  let sums = i32x4.splat(0);
  for (let at: usize = 0; at < bytes; at += 16) {
    const four = v128.load(rotated + at);
    writeTable(tables + at, f32x4.mul(four, tableScale));
    const rounded = roundToIntegers(f32x4.mul(four, integerScale));
    v128.store64_lane(integers + at / 2, i16x8.narrow_i32x4_s(rounded, rounded), 0);
    sums = i32x4.add(sums, rounded);
  }
  memory.fill(integers + padded * 2, 0, SURPLUS_INTEGER_BYTES);
  query.integerSum = sumOfIntegerLanes(sums);
}
