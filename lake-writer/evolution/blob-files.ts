import { decodeBlobDescriptor, isBlobDescriptor } from '../../core/blob-descriptor.ts';
import type { Batch } from '../../core/columns/batch.ts';
import { isNull } from '../../core/columns/column.ts';
import { bytesAt } from '../../core/columns/values.ts';
import { MiB } from '../../core/limits.ts';
import { blobPieces, openBlob } from '../../lake-reader/blobs/blob-contents.ts';
import type { DataFileMeta } from '../../lake-reader/formats/manifest.ts';
import type { TableSchema } from '../../lake-reader/formats/schema.ts';
import type { OutputFile, Storage } from '../../lake-reader/storage/storage.ts';
import { BlobFileWriter } from '../blobs/blob-file-writer.ts';
import { namePrefix, newFileMeta, type Placement } from '../data-file/data-file-writer.ts';
import { statsEncoder } from '../data-file/file-stats.ts';
import { sizeOption } from '../parquet/settings.ts';

const BLOB_FILE_BYTES = 256 * MiB;

type OpenFile = Readonly<{ name: string; output: OutputFile; blobs: BlobFileWriter }>;

/** Writes the only column of `schema` as `.blob` files. A value that is a descriptor is copied from where it points. */
export class BlobFilesWriter {
  readonly #storage: Storage;
  readonly #schema: TableSchema;
  readonly #placement: Placement;
  readonly #namePrefix: string;
  readonly #closed: DataFileMeta[] = [];
  #open: OpenFile | null = null;
  #rowsWritten = 0;

  constructor(storage: Storage, schema: TableSchema, placement: Placement) {
    this.#storage = storage;
    this.#schema = schema;
    this.#placement = placement;
    this.#namePrefix = namePrefix(schema);
  }

  async write({ columns, rowCount }: Batch): Promise<void> {
    const { fields, options } = this.#schema;
    const column = columns.get(fields[0]!.name)!;
    const targetBytes =
      sizeOption(options, 'blob.target-file-size') ?? sizeOption(options, 'target-file-size') ?? BLOB_FILE_BYTES;
    for (let row = 0; row < rowCount; row++, this.#rowsWritten++) {
      this.#open ??= await this.#startFile();
      const { blobs } = this.#open;
      if (this.#placement.changed?.has(this.#rowsWritten) === false) blobs.appendPlaceholder();
      else if (isNull(column, row)) blobs.appendNull();
      else await blobs.append(await this.#contentOf(bytesAt(column, row)));
      if (blobs.size >= targetBytes) await this.#closeFile(this.#open);
    }
  }

  async close(): Promise<DataFileMeta[]> {
    if (this.#open) await this.#closeFile(this.#open);
    return this.#closed;
  }

  async abort(): Promise<void> {
    await this.#open?.output.abort();
    await Promise.all(this.#closed.map((file) => this.#storage.delete(this.#pathOf(file._FILE_NAME))));
  }

  async #contentOf(value: Uint8Array): Promise<Uint8Array | AsyncIterable<Uint8Array>> {
    return isBlobDescriptor(value) ? blobPieces(await openBlob(this.#storage, decodeBlobDescriptor(value)!)) : value;
  }

  #pathOf(name: string): string {
    return `${this.#placement.directory}/${name}`;
  }

  async #startFile(): Promise<OpenFile> {
    const name = `${this.#namePrefix}-${this.#closed.length}.blob`;
    const output = await this.#storage.create(this.#pathOf(name));
    return { name, output, blobs: new BlobFileWriter(output) };
  }

  async #closeFile({ name, output, blobs }: OpenFile): Promise<void> {
    await blobs.finish();
    await output.close();
    this.#closed.push({
      ...newFileMeta(this.#schema, this.#placement, { name, output, rowCount: blobs.rowCount }),
      ...statsEncoder(this.#schema)(new Map()),
    });
    this.#open = null;
  }
}
