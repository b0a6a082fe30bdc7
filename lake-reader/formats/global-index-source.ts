import { viewOf } from './bytes.ts';

// The `_SOURCE_META` of a global index entry, which is big-endian: a magic, a version and a snapshot id.

const MAGIC = 0x44454958; // DEIX
const VERSION = 1;
const BYTES = 16;

/** The snapshot whose rows the index was built from. Null if the entry does not say. */
export function decodeIndexedSnapshot(bytes: Uint8Array | null | undefined): number | null {
  if (bytes?.length !== BYTES) return null;
  const view = viewOf(bytes);
  return view.getInt32(0) === MAGIC && view.getInt32(4) === VERSION ? Number(view.getBigInt64(8)) : null;
}

export function encodeIndexedSnapshot(id: number): Buffer {
  const bytes = Buffer.alloc(BYTES);
  bytes.writeBigInt64BE(BigInt(id), bytes.writeInt32BE(VERSION, bytes.writeInt32BE(MAGIC)));
  return bytes;
}
