import { deltaBinaryUnpack } from 'hyparquet/src/delta.js';
import { readVarInt } from 'hyparquet/src/thrift.js';
import { bytesColumn, type Column } from '../../core/columns/column.ts';
import { LIMITS } from '../../core/limits.ts';
import { BYTES } from '../../core/types.ts';
import { section, viewOf } from '../formats/bytes.ts';

type Reader = { view: DataView; offset: number };

/** Writers use 4 or 8. */
const MOST_MINIBLOCKS = 4096;

/** Fills `output` from DELTA_BINARY_PACKED. hyparquet trusts the header, and would loop on a negative count. */
export function unpackDeltas<T extends Int32Array | BigInt64Array>(reader: Reader, output: T): T {
  const header = { ...reader };
  const [blockValues, miniblocks] = [readVarInt(header), readVarInt(header)];
  if (!(blockValues > 0 && miniblocks > 0 && miniblocks <= MOST_MINIBLOCKS && blockValues % miniblocks === 0))
    throw new Error('a page of deltas declares impossible blocks');
  deltaBinaryUnpack(reader, output.length, output);
  return output;
}

/** DELTA_LENGTH_BYTE_ARRAY, or with `sharesPrefixes` DELTA_BYTE_ARRAY, where a value begins as the one before does. */
export function decodeDeltaStrings(bytes: Uint8Array, count: number, sharesPrefixes: boolean): Column {
  const reader = { view: viewOf(bytes), offset: 0 };
  const prefixes = sharesPrefixes ? unpackDeltas(reader, new Int32Array(count)) : new Int32Array(count);
  const suffixes = unpackDeltas(reader, new Int32Array(count));
  const offsets = new Int32Array(count + 1);
  let suffixBytes = 0;
  for (let row = 0, previous = 0; row < count; row++) {
    const length = prefixes[row]! + suffixes[row]!;
    const fits = prefixes[row]! >>> 0 <= previous && offsets[row]! + length <= LIMITS.decompressedBytes;
    if (!fits || suffixes[row]! < 0) throw new Error('a string has an impossible length');
    offsets[row + 1] = offsets[row]! + length;
    suffixBytes += suffixes[row]!;
    previous = length;
  }
  const stored = section(bytes, reader.offset, suffixBytes);
  const joined = new Uint8Array(offsets[count]!);
  for (let row = 0, from = 0, to = 0; row < count; row++) {
    for (let shared = offsets[row - 1] ?? 0, end = to + prefixes[row]!; to < end; ) joined[to++] = joined[shared++]!;
    while (to < offsets[row + 1]!) joined[to++] = stored[from++]!;
  }
  return bytesColumn(BYTES, offsets, joined);
}
