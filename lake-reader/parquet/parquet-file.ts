import { type FileMetaData, parquetMetadata, parquetSchema, type SchemaTree } from 'hyparquet';
import { decoding } from '../../core/errors.ts';
import { KiB } from '../../core/limits.ts';
import type { SqlType, Value } from '../../core/types.ts';
import { tickDigits } from '../../core/types.ts';
import { viewOf } from '../formats/bytes.ts';
import { ColumnChunk, type FileHandle, type RowRange, readBytes } from './column-chunk.ts';
import { ColumnReader } from './column-reader.ts';
import { storedDigits } from './logical-values.ts';
import { branchesOf, leafOf, shapeOf } from './shape.ts';

/** Bounds are inclusive and may be wider than the values; null means unknown. Strings are given as their bytes. */
export type ColumnStatistics = Readonly<{ min: Value; max: Value; nullCount: number | null; rowCount: number }>;

/** Most footers fit in this, which saves a second read. */
const TAIL_BYTES = 64 * KiB;
/** Roughly what the parsed metadata of a column chunk occupies. */
const CHUNK_METADATA_BYTES = 1.5 * KiB;

const asStored = <T>(value: T): T => value;
const RAW_STATISTICS = {
  stringFromBytes: (bytes: Uint8Array) => new Uint8Array(bytes),
  dateFromDays: asStored,
  timestampFromMilliseconds: asStored,
  timestampFromMicroseconds: asStored,
  timestampFromNanoseconds: asStored,
};

export class ParquetFile {
  readonly rowCount: number;
  readonly rowGroups: readonly RowRange[];
  readonly schema: SchemaTree;
  readonly #file: FileHandle;
  readonly #metadata: FileMetaData;
  readonly #readers = new Map<string, ColumnReader>();

  private constructor(file: FileHandle, metadata: FileMetaData) {
    this.#file = file;
    this.#metadata = metadata;
    this.schema = parquetSchema(metadata);
    let rowCount = 0;
    this.rowGroups = metadata.row_groups.map((group) => {
      const range = { firstRow: rowCount, rowCount: Number(group.num_rows) };
      if (!(range.rowCount >= 0)) throw new Error('a row group has a negative row count');
      rowCount += range.rowCount;
      return range;
    });
    this.rowCount = rowCount;
  }

  static open(file: FileHandle): Promise<ParquetFile> {
    const load = async (): Promise<ParquetFile> => {
      const readTail = (length: number): Promise<Uint8Array> => readBytes(file, file.size - length, length);
      let tail = await readTail(Math.min(TAIL_BYTES, file.size));
      const footerBytes = decoding(file.path, () => viewOf(tail).getUint32(tail.length - 8, true) + 8);
      if (footerBytes > tail.length && footerBytes <= file.size) tail = await readTail(footerBytes);
      const options = { parsers: RAW_STATISTICS, geoparquet: false };
      return decoding(file.path, () => new ParquetFile(file, parquetMetadata(tail.buffer as ArrayBuffer, options)));
    };
    return file.cache.get(
      file.path,
      load,
      (opened) => CHUNK_METADATA_BYTES * opened.schema.count * opened.rowGroups.length,
    );
  }

  /** Null if the file has no such column. A column is always asked for as the same type, that of the file's schema. */
  column(name: string, type: SqlType): ColumnReader | null {
    const known = this.#readers.get(name);
    if (known) return known;
    const node = this.#node(name);
    if (!node) return null;
    const reader = decoding(this.#file.path, () => {
      const shape = shapeOf(node, type);
      const leaves = branchesOf(shape).map((branch) => {
        const position = this.#positionOf(leafOf(branch).path);
        return this.rowGroups
          .map(
            (rows, group) =>
              new ColumnChunk(this.#file, branch, this.#metadata.row_groups[group]!.columns[position]!, rows),
          )
          .filter((chunk) => chunk.rows.rowCount > 0);
      });
      return new ColumnReader(shape, leaves);
    });
    this.#readers.set(name, reader);
    return reader;
  }

  /** What the footer says of a column that is not nested, in one row group. */
  statistics(name: string, type: SqlType, group: number): ColumnStatistics | null {
    const node = this.#node(name);
    if (node?.children.length !== 0) return null;
    const stored = this.#metadata.row_groups[group]!.columns[this.#positionOf(node.path)]?.meta_data?.statistics;
    if (!stored) return null;
    const bound = (value: unknown): Value => {
      // hyparquet rounds decimal bounds, and Parquet leaves the order of INT96 undefined.
      if (value === undefined || type.kind === 'decimal' || node.element.type === 'INT96') return null;
      if (type.kind !== 'timestamp') return value as Value;
      const shift = tickDigits(type) - storedDigits(node.element);
      return shift >= 0 ? (value as bigint) * 10n ** BigInt(shift) : null;
    };
    const nullCount = stored.null_count === undefined ? null : Number(stored.null_count);
    return {
      min: bound(stored.min_value),
      max: bound(stored.max_value),
      nullCount,
      rowCount: this.rowGroups[group]!.rowCount,
    };
  }

  #node(name: string): SchemaTree | undefined {
    return this.schema.children.find((child) => child.element.name === name);
  }

  #positionOf(path: readonly string[]): number {
    const matches = (stored: readonly string[] | undefined): boolean =>
      stored?.length === path.length && stored.every((part, at) => part === path[at]);
    return this.#metadata.row_groups[0]?.columns.findIndex((chunk) => matches(chunk.meta_data?.path_in_schema)) ?? -1;
  }
}
