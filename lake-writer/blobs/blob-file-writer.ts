import { crc32 } from 'node:zlib';
import { MiB } from '../../core/limits.ts';
import {
  BLOB_FRAME_BYTES,
  BLOB_RECORD_HEAD,
  encodeBlobIndex,
  encodeRecordTail,
  NULL_BLOB,
  PLACEHOLDER_BLOB,
} from '../../lake-reader/formats/blob-file.ts';
import type { OutputFile } from '../../lake-reader/storage/storage.ts';

/** Small blobs are gathered, since each would otherwise cost three writes. */
const GATHERED_BYTES = 1 * MiB;

/** Writes one `.blob` file, a row at a time. The caller closes or aborts `output`. */
export class BlobFileWriter {
  readonly #output: OutputFile;
  readonly #recordLengths: number[] = [];
  readonly #gathered = Buffer.allocUnsafeSlow(GATHERED_BYTES);
  #gatheredBytes = 0;

  constructor(output: OutputFile) {
    this.#output = output;
  }

  get rowCount(): number {
    return this.#recordLengths.length;
  }

  /** The bytes so far, by which a caller decides to start the next file. */
  get size(): number {
    return this.#output.size + this.#gatheredBytes;
  }

  /** A blob, whole or in pieces. The caller may reuse its buffers once this returns. */
  async append(blob: Uint8Array | AsyncIterable<Uint8Array>): Promise<void> {
    let checksum = crc32(BLOB_RECORD_HEAD);
    let length = 0;
    await this.#write(BLOB_RECORD_HEAD);
    for await (const piece of blob instanceof Uint8Array ? [blob] : blob) {
      // zlib starts afresh when it is given no bytes.
      if (piece.length > 0) checksum = crc32(piece, checksum);
      length += piece.length;
      await this.#write(piece);
    }
    await this.#write(encodeRecordTail(length, checksum));
    this.#recordLengths.push(length + BLOB_FRAME_BYTES);
  }

  appendNull(): void {
    this.#recordLengths.push(NULL_BLOB);
  }

  /** A row that keeps the value that it has in an older file. */
  appendPlaceholder(): void {
    this.#recordLengths.push(PLACEHOLDER_BLOB);
  }

  async finish(): Promise<void> {
    await this.#flush(encodeBlobIndex(this.#recordLengths));
  }

  async #write(bytes: Uint8Array): Promise<void> {
    if (this.#gatheredBytes + bytes.length > GATHERED_BYTES) return this.#flush(bytes);
    this.#gathered.set(bytes, this.#gatheredBytes);
    this.#gatheredBytes += bytes.length;
  }

  async #flush(last: Uint8Array): Promise<void> {
    await this.#output.write(this.#gathered.subarray(0, this.#gatheredBytes), last);
    this.#gatheredBytes = 0;
  }
}
