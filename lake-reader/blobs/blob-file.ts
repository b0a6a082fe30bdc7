import { descriptorHead, EXTENT_BYTES, writeExtent } from '../../core/blob-descriptor.ts';
import { bytesColumn, type Column } from '../../core/columns/column.ts';
import { decoding } from '../../core/errors.ts';
import { BYTES } from '../../core/types.ts';
import {
  BLOB_FOOTER_BYTES,
  BLOB_FRAME_BYTES,
  BLOB_RECORD_HEAD,
  type BlobIndex,
  checkRecord,
  decodeBlobFooter,
  decodeBlobIndex,
  PLACEHOLDER_BLOB,
} from '../formats/blob-file.ts';
import { type FileHandle, readBytes } from '../parquet/column-chunk.ts';
import { addSpan, noSpans } from '../storage/storage.ts';
import { roomForBlobs } from './blob-contents.ts';

/** One `.blob` file. Opening it reads only its index. Rows are ascending positions; a placeholder reads as NULL. */
export class BlobFile {
  readonly rowCount: number;
  readonly #file: FileHandle;
  readonly #index: BlobIndex;

  private constructor(file: FileHandle, index: BlobIndex) {
    this.#file = file;
    this.#index = index;
    this.rowCount = index.absences.length;
  }

  static open(file: FileHandle): Promise<BlobFile> {
    const load = async (): Promise<BlobFile> => {
      const indexEnd = file.size - BLOB_FOOTER_BYTES;
      const footer = await readBytes(file, indexEnd, BLOB_FOOTER_BYTES);
      const indexBytes = decoding(file.path, () => decodeBlobFooter(footer));
      const index = await readBytes(file, indexEnd - indexBytes, indexBytes);
      return decoding(file.path, () => new BlobFile(file, decodeBlobIndex(index, indexEnd - indexBytes)));
    };
    return file.cache.getFile(file.path, load, ({ rowCount }) => 9 * rowCount);
  }

  /** Whether an update left this row's value to an older file. */
  isPlaceholder(row: number): boolean {
    return this.#index.absences[row] === PLACEHOLDER_BLOB;
  }

  /** The stored bytes of rows `start` to `end`. */
  bytesBetween(start: number, end: number): number {
    return this.#index.starts[end]! - this.#index.starts[start]!;
  }

  /** Where each row's blob lies, as serialized descriptors. Nothing is read. */
  descriptors(rows: Int32Array): Column {
    const { starts, absences } = this.#index;
    const head = descriptorHead(this.#file.storage.uriOf(this.#file.path));
    const bytes = Buffer.alloc(rows.length * (head.length + EXTENT_BYTES));
    const offsets = new Int32Array(rows.length + 1);
    let end = 0;
    rows.forEach((row, at) => {
      if (absences[row] === 0) {
        bytes.set(head, end);
        const length = this.bytesBetween(row, row + 1) - BLOB_FRAME_BYTES;
        writeExtent(bytes, end + head.length, starts[row]! + BLOB_RECORD_HEAD.length, length);
        end += head.length + EXTENT_BYTES;
      }
      offsets[at + 1] = end;
    });
    return bytesColumn(BYTES, offsets, new Uint8Array(bytes.buffer, 0, end), this.#nulls(rows));
  }

  /** The blobs themselves, each checked against its checksum. */
  async contents(rows: Int32Array): Promise<Column> {
    const { storage, path } = this.#file;
    const spans = noSpans();
    let recordBytes = 0;
    for (const row of rows) {
      addSpan(spans, this.#index.starts[row]!, recordBytes, this.bytesBetween(row, row + 1));
      recordBytes += this.bytesBetween(row, row + 1);
    }
    const bytes = roomForBlobs(recordBytes);
    await storage.readSpans(path, spans, bytes);
    const offsets = new Int32Array(rows.length + 1);
    for (let at = 0, start = 0; at < rows.length; at++) {
      const record = bytes.subarray(start, start + this.bytesBetween(rows[at]!, rows[at]! + 1));
      const length = Math.max(record.length - BLOB_FRAME_BYTES, 0);
      if (record.length > 0) decoding(path, () => checkRecord(record));
      bytes.copyWithin(offsets[at]!, start + BLOB_RECORD_HEAD.length, start + BLOB_RECORD_HEAD.length + length);
      offsets[at + 1] = offsets[at]! + length;
      start += record.length;
    }
    return bytesColumn(BYTES, offsets, bytes.subarray(0, offsets[rows.length]), this.#nulls(rows));
  }

  #nulls(rows: Int32Array): Uint8Array | null {
    const nulls = Uint8Array.from(rows, (row) => (this.#index.absences[row] === 0 ? 0 : 1));
    return nulls.includes(1) ? nulls : null;
  }
}
