import { type BlobDescriptor, requireDescriptor, TO_END } from '../../core/blob-descriptor.ts';
import { bytesColumn, type Column, isNull } from '../../core/columns/column.ts';
import { bytesAt } from '../../core/columns/values.ts';
import { mapConcurrently } from '../../core/concurrency.ts';
import { GrebeError } from '../../core/errors.ts';
import { LIMITS, MiB } from '../../core/limits.ts';
import { BYTES } from '../../core/types.ts';
import type { Storage, StoredObject } from '../storage/storage.ts';

/** Large enough that an object store's round trip is a small part of a piece's time. */
const PIECE_BYTES = 4 * MiB;
const READS_AT_ONCE = 16;

/** The bytes that a descriptor names. Only their file's size has been read. */
export type OpenBlob = Readonly<{ object: StoredObject; offset: number; length: number }>;

/** Refuses a URI outside the locations that `storage` allows. */
export async function openBlob(storage: Storage, descriptor: BlobDescriptor): Promise<OpenBlob> {
  return blobWithin(await requireObject(storage, descriptor.uri), descriptor);
}

async function requireObject(storage: Storage, uri: string): Promise<StoredObject> {
  const object = await storage.openObject(uri);
  if (object) return object;
  // The query of a signed URL is a credential.
  const problem = `The blob at ${JSON.stringify(uri.replace(/\?.*/s, ''))} lies outside the locations that this server allows.`;
  throw new GrebeError('FORBIDDEN', `${problem} Name its directory or S3 location with --allow-blobs.`);
}

function blobWithin(object: StoredObject, { uri, offset, length }: BlobDescriptor): OpenBlob {
  const end = offset + Math.max(length, 0);
  if (end <= object.size) return { object, offset, length: length === TO_END ? object.size - offset : length };
  const problem = `A descriptor reaches to byte ${end} of ${JSON.stringify(uri)}, which has ${object.size}.`;
  throw new GrebeError('BAD_DATA', `${problem} Restore the file, or correct the descriptor.`);
}

/** Bytes `start` to `end` of a blob, each piece read when it is asked for. */
export async function* blobPieces(blob: OpenBlob, start = 0, end = blob.length): AsyncGenerator<Uint8Array> {
  for (let at = start; at < end; at += PIECE_BYTES) {
    const piece = Buffer.allocUnsafeSlow(Math.min(PIECE_BYTES, end - at));
    await blob.object.readInto(blob.offset + at, piece);
    yield piece;
  }
}

/** The blobs that a column of descriptors names. */
export async function readBlobs(storage: Storage, descriptors: Column): Promise<Column> {
  const objects = new Map<string, Promise<StoredObject>>();
  const rows = Array.from({ length: descriptors.length }, (_, row) => row);
  const blobs = await mapConcurrently(rows, READS_AT_ONCE, async (row) => {
    if (isNull(descriptors, row)) return null;
    const descriptor = requireDescriptor(bytesAt(descriptors, row));
    if (!objects.has(descriptor.uri)) objects.set(descriptor.uri, requireObject(storage, descriptor.uri));
    return blobWithin(await objects.get(descriptor.uri)!, descriptor);
  });
  const bytes = roomForBlobs(blobs.reduce((sum, blob) => sum + (blob?.length ?? 0), 0));
  const offsets = new Int32Array(rows.length + 1);
  for (const row of rows) offsets[row + 1] = offsets[row]! + (blobs[row]?.length ?? 0);
  await mapConcurrently(rows, READS_AT_ONCE, async (row) =>
    blobs[row]?.object.readInto(blobs[row].offset, bytes.subarray(offsets[row], offsets[row + 1])),
  );
  return bytesColumn(BYTES, offsets, bytes, descriptors.nulls);
}

export function roomForBlobs(length: number): Uint8Array {
  if (length <= LIMITS.computedBytes) return new Uint8Array(length);
  const problem = `These blobs take ${Math.ceil(length / MiB)} MiB, and SQL reads at most ${LIMITS.computedBytes / MiB} MiB of them at once.`;
  throw new GrebeError('LIMIT_EXCEEDED', `${problem} Select fewer rows or their descriptors, or fetch each over HTTP.`);
}
