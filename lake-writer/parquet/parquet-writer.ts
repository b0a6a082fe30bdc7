import { type FileMetaData, parquetSchema, type SchemaElement } from 'hyparquet';
import type { Column } from '../../core/columns/column.ts';
import { sliceColumn } from '../../core/columns/select.ts';
import { type StoredField, sqlTypeOf, type TableSchema } from '../../lake-reader/formats/schema.ts';
import { branchesOf, leafOf, type Shape, shapeOf } from '../../lake-reader/parquet/shape.ts';
import type { OutputFile } from '../../lake-reader/storage/storage.ts';
import { mergeSummaries, type Summary } from './bounds.ts';
import { type WrittenChunk, writeChunk } from './chunk-writer.ts';
import { encodeFooter, MAGIC, type WrittenGroup } from './footer.ts';
import { bytesBetween, endWithin } from './row-sizes.ts';
import { parquetSchemaOf } from './schema.ts';
import { type ChunkSettings, chunkSettings, rowGroupBytes } from './settings.ts';
import { splitBranches } from './shred.ts';

/** What the files of one table share. */
export type ParquetLayout = Readonly<{
  schema: SchemaElement[];
  leaves: readonly Readonly<{ branch: Shape; settings: ChunkSettings }>[];
  rowGroupBytes: number;
}>;

/** Refuses types and options that cannot be written. */
export function parquetLayout(fields: readonly StoredField[], options: TableSchema['options']): ParquetLayout {
  const schema = parquetSchemaOf(fields);
  const leaves = parquetSchema({ schema } as FileMetaData)
    .children.flatMap((node, at) => branchesOf(shapeOf(node, sqlTypeOf(fields[at]!.type)!)))
    .map((branch) => ({ branch, settings: chunkSettings(options, leafOf(branch).path.join('.')) }));
  return { schema, leaves, rowGroupBytes: rowGroupBytes(options) };
}

/** Streams columns into a Parquet file. Calls must not overlap. The caller closes or aborts the output. */
export class ParquetWriter {
  readonly #output: OutputFile;
  readonly #layout: ParquetLayout;
  readonly #groups: WrittenGroup[] = [];
  /** The rows of the open row group, as the branches of each piece that `write` took. */
  #waiting: (readonly Column[])[] = [];
  #waitingBytes = 0;

  constructor(output: OutputFile, layout: ParquetLayout) {
    this.#output = output;
    this.#layout = layout;
  }

  /** The size, before compression, of the rows that are not yet in the file. */
  get waitingBytes(): number {
    return this.#waitingBytes;
  }

  /** One column for each field, with no NULL where that is NOT NULL. They are kept, uncopied, until their row group ends. */
  async write(columns: readonly Column[]): Promise<void> {
    const rowCount = columns[0]!.length;
    const totalBytes = this.#waitingBytes + bytesBetween(columns, 0, rowCount);
    const groupCount = Math.floor(totalBytes / this.#layout.rowGroupBytes);
    // Equal groups that use up every row: a remainder that waited would keep all of a large batch alive.
    for (let group = 1, start = 0, end = 0; start < rowCount; group++, start = end) {
      end = group < groupCount ? endWithin(columns, start, totalBytes / groupCount - this.#waitingBytes) : rowCount;
      this.#waiting.push(columns.flatMap((column) => splitBranches(sliceColumn(column, start, end))));
      this.#waitingBytes += bytesBetween(columns, start, end);
      if (groupCount > 0) await this.endRowGroup();
    }
  }

  async endRowGroup(): Promise<void> {
    const pieces = this.#waiting;
    this.#waiting = [];
    this.#waitingBytes = 0;
    if (this.#output.size === 0) await this.#output.write(MAGIC);
    if (pieces.length === 0) return;
    const chunks: WrittenChunk[] = [];
    for (const [at, { branch, settings }] of this.#layout.leaves.entries()) {
      chunks.push(
        await writeChunk(
          this.#output,
          branch,
          pieces.map((piece) => piece[at]!),
          settings,
        ),
      );
    }
    this.#groups.push({ rowCount: pieces.reduce((sum, piece) => sum + piece[0]!.length, 0), chunks });
  }

  /** Writes the footer. Returns, by name, a summary of each column that is not nested. */
  async finish(): Promise<ReadonlyMap<string, Summary>> {
    await this.endRowGroup();
    await this.#output.write(encodeFooter(this.#layout.schema, this.#groups, this.#output.size));
    const summaries = new Map<string, Summary>();
    this.#layout.leaves.forEach(({ branch }, at) => {
      if (branch.kind !== 'leaf') return;
      summaries.set(branch.element.name, mergeSummaries(this.#groups.map((group) => group.chunks[at]!.summary)));
    });
    return summaries;
  }
}
