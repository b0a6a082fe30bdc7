import { type Items, itemsOf, type Width } from './values.ts';

// FastLanes packs 1,024 values at a time into 1,024-bit words, each divided into lanes of the values' width. Step s takes
// the next `bits` bits of every lane, and those are consecutive values, from a place that depends on s alone.

export const BLOCK_VALUES = 1024;
export const WORD_BYTES = 128;
const WORD_INTS = WORD_BYTES / 4;
const EIGHTHS = [0, 4, 2, 6, 1, 5, 3, 7];

function placeOf(step: number): number {
  return EIGHTHS[step >> 3]! * 16 + (step & 7) * 128;
}

/** `packed` holds `bits` words for each block. */
export function unpack(packed: Uint8Array, blocks: number, width: Width, bits: number): Items {
  if (bits > 8 * width) throw new Error(`values of ${width} bytes are packed in ${bits} bits`);
  const { buffer, byteOffset, length } = packed;
  if (width === 8) return unpackLongs(new BigUint64Array(buffer, byteOffset, length / 8), blocks, bits);
  const target = new Int32Array((blocks * BLOCK_VALUES * width) / 4);
  if (bits > 0) unpackInts(new Int32Array(buffer, byteOffset, length / 4), target, width, bits);
  return itemsOf(width, target);
}

/** The low `bits` bits of each lane of a 32-bit integer. */
function laneMask(width: number, bits: number): number {
  return ((2 ** bits - 1) * (width === 4 ? 1 : width === 2 ? 0x00010001 : 0x01010101)) | 0;
}

/** Narrow lanes are moved several at once, within 32-bit integers. */
function unpackInts(packed: Int32Array, target: Int32Array, width: number, bits: number): void {
  const laneBits = 8 * width;
  const [packedInts, targetInts] = [bits * WORD_INTS, laneBits * WORD_INTS];
  const steps = Array.from({ length: laneBits }, (_, step) => {
    const shift = (step * bits) % laneBits;
    const lowBits = Math.min(bits, laneBits - shift);
    const source = Math.floor((step * bits) / laneBits) * WORD_INTS;
    const [lowMask, highMask] = [laneMask(width, lowBits), laneMask(width, bits - lowBits)];
    return { shift, lowBits, lowMask, highMask, source, place: (placeOf(step) * width) >> 2 };
  });
  for (let from = 0, to = 0; to < target.length; from += packedInts, to += targetInts) {
    for (const { shift, lowBits, lowMask, highMask, source, place } of steps) {
      const low = from + source;
      const high = highMask === 0 ? low : low + WORD_INTS;
      const out = to + place;
      for (let at = 0; at < WORD_INTS; at++)
        target[out + at] = ((packed[low + at]! >>> shift) & lowMask) | ((packed[high + at]! & highMask) << lowBits);
    }
  }
}

function unpackLongs(packed: BigUint64Array, blocks: number, bits: number): Float64Array {
  const lanes = WORD_BYTES / 8;
  const target = new Float64Array(blocks * BLOCK_VALUES);
  for (let block = 0; block < blocks; block++) {
    for (let step = 0; step < 64; step++) {
      const word = (block * bits + ((step * bits) >> 6)) * lanes;
      for (let lane = 0; lane < lanes; lane++) {
        const both = (packed[word + lane] ?? 0n) | ((packed[word + lanes + lane] ?? 0n) << 64n);
        const value = BigInt.asUintN(bits, both >> BigInt((step * bits) & 63));
        target[block * BLOCK_VALUES + placeOf(step) + lane] = Number(value);
      }
    }
  }
  return target;
}
