import { crc32 } from 'node:zlib';
import roaring from 'roaring-wasm';
import { section, viewOf } from './bytes.ts';

// A block is a big-endian size, a magic number and a bitmap of deleted row positions, then a big-endian CRC-32.

/** Stored big-endian, before a portable Roaring bitmap. */
const MAGIC_32 = 1581511376;
/** Stored little-endian, before a count of (high word, portable Roaring bitmap) pairs. */
const MAGIC_64 = 1681511377;

/** The deleted positions in a file of `rowCount` rows. `block` may run on past the checksum. */
export function decodeDeletionVector(block: Uint8Array, rowCount: number): Uint32Array {
  const payload = section(block, 4, viewOf(block).getInt32(0));
  if (viewOf(block).getUint32(4 + payload.length) !== crc32(payload))
    throw new Error('a deletion vector fails its checksum');
  const view = viewOf(payload);
  if (view.getInt32(0) === MAGIC_32) return positionsIn(payload.subarray(4), rowCount);
  if (view.getInt32(0, true) !== MAGIC_64) throw new Error('a deletion vector has an unknown magic number');
  const bitmaps = view.getBigInt64(4, true);
  if (bitmaps === 0n) return new Uint32Array(0);
  if (bitmaps !== 1n || view.getInt32(12, true) !== 0) throw new Error(BEYOND_FILE);
  return positionsIn(payload.subarray(16), rowCount);
}

const BEYOND_FILE = 'a deletion vector names a row beyond the end of its data file';

function positionsIn(portable: Uint8Array, rowCount: number): Uint32Array {
  const bitmap = roaring.RoaringBitmap32.deserialize(portable, true);
  try {
    if (!bitmap.isEmpty && bitmap.maximum() >= rowCount) throw new Error(BEYOND_FILE);
    return bitmap.toUint32Array();
  } finally {
    bitmap.dispose();
  }
}
