import { readVarInt } from 'hyparquet/src/thrift.js';
import { section, viewOf } from '../formats/bytes.ts';

/** The bits needed for values up to `max`. */
export function bitWidthOf(max: number): number {
  return 32 - Math.clz32(max);
}

/**
 * Fills `output` from Parquet's hybrid of repeated and bit-packed runs. A vector has two levels for every float,
 * so runs are filled whole; hyparquet's decoder visits each value and does not bound a damaged run.
 */
export function decodeRle<T extends Uint8Array | Int32Array>(bytes: Uint8Array, bitWidth: number, output: T): T {
  if (bitWidth === 0) return output;
  if (bitWidth > 31) throw new Error(`a run of ${bitWidth}-bit values is impossible`);
  const reader = { view: viewOf(bytes), offset: 0 };
  for (let filled = 0; filled < output.length; ) {
    const header = readVarInt(reader) >>> 0;
    const packed = (header & 1) === 1;
    const count = Math.min((header >>> 1) * (packed ? 8 : 1), output.length - filled);
    if (packed) {
      unpack(section(bytes, reader.offset, Math.ceil((count * bitWidth) / 8)), bitWidth, output, filled, count);
      reader.offset += (header >>> 1) * bitWidth;
    } else {
      let value = 0;
      for (let shift = 0; shift < bitWidth; shift += 8) value |= reader.view.getUint8(reader.offset++) << shift;
      output.fill(value, filled, filled + count);
    }
    filled += count;
  }
  return output;
}

function unpack(
  bytes: Uint8Array,
  bitWidth: number,
  output: Uint8Array | Int32Array,
  start: number,
  count: number,
): void {
  const mask = ~(-1 << bitWidth);
  for (let at = start, first = 0, shift = 0; at < start + count; at++) {
    let value = bytes[first]! >>> shift;
    for (let have = 8 - shift, next = first + 1; have < bitWidth; have += 8) value |= bytes[next++]! << have;
    output[at] = value & mask;
    first += (shift + bitWidth) >>> 3;
    shift = (shift + bitWidth) & 7;
  }
}
