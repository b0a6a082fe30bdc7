import { GrebeError } from './errors.ts';

// Paimon's reference to bytes in a file. All numbers are little-endian.
//
//   u8 version, i64 magic (from version 2), i32 length of the URI, the URI, i64 offset, i64 length

export type BlobDescriptor = Readonly<{ uri: string; offset: number; length: number }>;

/** The `length` of a blob that runs to the end of its file. */
export const TO_END = -1;
/** The offset and the length, which end a descriptor. */
export const EXTENT_BYTES = 16;

const VERSION = 2;
/** "BLOBDESC" */
const MAGIC = 0x424c4f4244455343n;
const URI_LENGTH_AT = 9;

/** What all descriptors of one file begin with. */
export function descriptorHead(uri: string): Buffer {
  const head = Buffer.alloc(URI_LENGTH_AT + 4 + Buffer.byteLength(uri));
  head[0] = VERSION;
  head.writeBigInt64LE(MAGIC, 1);
  head.writeInt32LE(head.write(uri, URI_LENGTH_AT + 4), URI_LENGTH_AT);
  return head;
}

export function writeExtent(target: Buffer, at: number, offset: number, length: number): void {
  target.writeBigInt64LE(BigInt(offset), at);
  target.writeBigInt64LE(BigInt(length), at + 8);
}

export function encodeBlobDescriptor({ uri, offset, length }: BlobDescriptor): Uint8Array {
  const bytes = Buffer.concat([descriptorHead(uri), Buffer.alloc(EXTENT_BYTES)]);
  writeExtent(bytes, bytes.length - EXTENT_BYTES, offset, length);
  return bytes;
}

/** Tells a descriptor from a blob's own bytes. Version 1 has no magic, so it is only read where nothing else can be. */
export function isBlobDescriptor(bytes: Uint8Array): boolean {
  return bytes[0] === VERSION && decodeBlobDescriptor(bytes) !== null;
}

export function requireDescriptor(bytes: Uint8Array): BlobDescriptor {
  const descriptor = decodeBlobDescriptor(bytes);
  if (descriptor) return descriptor;
  throw new GrebeError('BAD_DATA', 'A value is not a blob descriptor. Make one with path_to_descriptor.');
}

/** Null unless `bytes` are exactly one descriptor. */
export function decodeBlobDescriptor(bytes: Uint8Array): BlobDescriptor | null {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const uriStart = (buffer[0] === 1 ? 1 : URI_LENGTH_AT) + 4;
  const uriEnd = buffer.length - EXTENT_BYTES;
  if (uriEnd < uriStart || buffer.readInt32LE(uriStart - 4) !== uriEnd - uriStart) return null;
  if (buffer[0] !== 1 && (buffer[0] !== VERSION || buffer.readBigInt64LE(1) !== MAGIC)) return null;
  const offset = Number(buffer.readBigInt64LE(uriEnd));
  const length = Number(buffer.readBigInt64LE(uriEnd + 8));
  if (offset < 0 || length < TO_END || !Number.isSafeInteger(offset + length)) return null;
  return { uri: buffer.toString('utf8', uriStart, uriEnd), offset, length };
}
