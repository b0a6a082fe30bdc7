import { crc32 } from 'node:zlib';
import { viewOf } from './bytes.ts';

// Paimon's `.blob` file holds one column. All numbers are little-endian.
//
//   records   i32 magic, the payload, i64 length of the whole record, CRC-32 of all before it
//   index     each row's record length, as a zigzag LEB128 distance from the row before
//   footer    i32 length of the index, u8 version
//
// Decoders throw plain errors, which `decoding` reports as damage to the file.

export const BLOB_RECORD_HEAD: Uint8Array = new Uint8Array(Int32Array.of(1481511375).buffer);
const RECORD_TAIL_BYTES = 12;
/** What a record holds beside its payload. */
export const BLOB_FRAME_BYTES: number = BLOB_RECORD_HEAD.length + RECORD_TAIL_BYTES;
export const BLOB_FOOTER_BYTES = 5;
const VERSION = 1;

/** Lengths of rows that have no record. A placeholder leaves the row's value to an older file. */
export const NULL_BLOB = -1;
export const PLACEHOLDER_BLOB = -2;

/** Row i's record spans starts[i] to starts[i + 1]. `absences` has NULL_BLOB, PLACEHOLDER_BLOB or 0 for each row. */
export type BlobIndex = Readonly<{ starts: Float64Array; absences: Int8Array }>;

/** `checksum` is the CRC-32 of the record's head and payload. */
export function encodeRecordTail(payloadBytes: number, checksum: number): Uint8Array {
  const tail = Buffer.alloc(RECORD_TAIL_BYTES);
  tail.writeBigInt64LE(BigInt(payloadBytes + BLOB_FRAME_BYTES));
  tail.writeUInt32LE(crc32(tail.subarray(0, 8), checksum), 8);
  return tail;
}

export function checkRecord(record: Uint8Array): void {
  const end = record.length - 4;
  if (viewOf(record).getUint32(end, true) !== crc32(record.subarray(0, end)))
    throw new Error('a blob fails its checksum');
}

/** The index and the footer. */
export function encodeBlobIndex(recordLengths: readonly number[]): Uint8Array {
  const bytes = Buffer.alloc(8 * recordLengths.length + BLOB_FOOTER_BYTES);
  let at = 0;
  let previous = 0;
  for (const length of recordLengths) {
    let zigzag = length >= previous ? 2 * (length - previous) : 2 * (previous - length) - 1;
    for (; zigzag >= 0x80; zigzag = Math.floor(zigzag / 0x80)) bytes[at++] = (zigzag % 0x80) | 0x80;
    bytes[at++] = zigzag;
    previous = length;
  }
  bytes[bytes.writeInt32LE(at, at)] = VERSION;
  return bytes.subarray(0, at + BLOB_FOOTER_BYTES);
}

/** The length of the index, from bytes that end with the footer. */
export function decodeBlobFooter(tail: Uint8Array): number {
  if (tail.at(-1) !== VERSION) throw new Error(`its version is ${tail.at(-1)} instead of ${VERSION}`);
  return viewOf(tail).getUint32(tail.length - BLOB_FOOTER_BYTES, true);
}

export function decodeBlobIndex(index: Uint8Array, recordBytes: number): BlobIndex {
  const rowCount = index.reduce((count, byte) => count + (byte < 0x80 ? 1 : 0), 0);
  const starts = new Float64Array(rowCount + 1);
  const absences = new Int8Array(rowCount);
  let at = 0;
  for (let row = 0, length = 0; row < rowCount; row++) {
    let zigzag = 0;
    for (let weight = 1, byte = 0x80; byte >= 0x80; weight *= 0x80) {
      byte = index[at++]!;
      zigzag += (byte & 0x7f) * weight;
    }
    length += zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
    if (length === NULL_BLOB || length === PLACEHOLDER_BLOB) absences[row] = length;
    else if (!(length >= BLOB_FRAME_BYTES)) throw new Error(`its index gives row ${row} a length of ${length}`);
    starts[row + 1] = starts[row]! + Math.max(length, 0);
  }
  if (at !== index.length || starts[rowCount] !== recordBytes) throw new Error('its index does not match its records');
  return { starts, absences };
}
