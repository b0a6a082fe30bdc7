// FastLanes packs 1,024 values at a time into 1,024-bit words, each divided into lanes of the values' width. Step s takes
// the next `bits` bits of every lane, and those are consecutive values, from a place that depends on s alone.

const WORD_BYTES: usize = 128;

/** Steps go through eight rows of 128 values, and then to the next column of 16, in bit-reversed order. */
function placeOf(step: u32): usize {
  const column = ((step >> 1) & 4) | ((step >> 3) & 2) | (step >> 5);
  return column * 16 + (step & 7) * 128;
}

/** The low `bits` bits of each lane. */
function laneMask(width: u32, bits: u32): v128 {
  const ones = (u64(1) << bits) - 1;
  if (width === 1) return i8x16.splat(i8(ones));
  return width === 2 ? i16x8.splat(i16(ones)) : i32x4.splat(i32(ones));
}

/** Unpacks values of 1, 2 or 4 bytes. It reads one word past the last block. */
export function unpackLanes(packed: usize, blocks: u32, width: u32, bits: u32, out: usize): void {
  const laneBits: u32 = 8 * width;
  for (let block: u32 = 0; block < blocks; block++) {
    for (let step: u32 = 0; step < laneBits; step++) {
      const shift = (step * bits) & (laneBits - 1);
      const lowBits = min(bits, laneBits - shift);
      const lowMask = inline.always(laneMask(width, lowBits));
      const highMask = inline.always(laneMask(width, bits - lowBits));
      const word = packed + (block * bits + ((step * bits) >> ctz(laneBits))) * WORD_BYTES;
      const target = out + (block * 1024 + placeOf(step)) * width;
      // The masks keep narrow lanes apart, so one width of shift serves them all.
      for (let at: usize = 0; at < WORD_BYTES; at += 16) {
        const low = v128.and(i32x4.shr_u(v128.load(word + at), shift), lowMask);
        const high = i32x4.shl(v128.and(v128.load(word + at, WORD_BYTES), highMask), lowBits);
        v128.store(target + at, v128.or(low, high));
      }
    }
  }
}

/** ALP-RD: puts above the `lowBits` of each u32 the one of eight u16 that its u16 code names. It rounds `count` up to 8. */
export function addHighBits(values: usize, codes: usize, count: u32, dictionary: usize, lowBits: u32): void {
  const entries = v128.load(dictionary);
  for (let at: usize = 0; at < count; at += 8) {
    const bytePairs = i16x8.add(i16x8.mul(v128.load(codes + 2 * at), i16x8.splat(0x0202)), i16x8.splat(0x0100));
    const high = i8x16.swizzle(entries, bytePairs);
    const place = values + 4 * at;
    v128.store(place, v128.or(v128.load(place), i32x4.shl(i32x4.extend_low_i16x8_u(high), lowBits)));
    v128.store(place, v128.or(v128.load(place, 16), i32x4.shl(i32x4.extend_high_i16x8_u(high), lowBits)), 16);
  }
}
