import { extname } from 'node:path/posix';
import type { Batch, ColumnId } from '../../core/columns/batch.ts';
import { type Column, nullColumn } from '../../core/columns/column.ts';
import { damagedFile } from '../../core/errors.ts';
import type { ReadStats } from '../../core/read-stats.ts';
import type { Field } from '../../core/types.ts';
import { AvroFile } from '../avro/avro-file.ts';
import type { ReadCache } from '../cache.ts';
import { type OverlaidFile, type Overlay, overlaid } from '../merge/overlay.ts';
import type { ColumnReader } from '../parquet/column-reader.ts';
import { ParquetFile } from '../parquet/parquet-file.ts';
import { type ZoneMap, zoneMapOf } from '../parquet/zones.ts';
import type { Storage } from '../storage/storage.ts';
import { unsupportedFeature } from '../table/options.ts';
import { sortedBy } from './key-filter.ts';
import { KEY_PREFIX, type TableColumns } from './table-columns.ts';
import { UNCHANGED } from './type-changes.ts';
import { keyNames, type Lineage, SEQUENCE_NUMBER, sequenceFields, VALUE_KIND } from './versions.ts';

/** What every read in one thread shares. */
export type Lake = Readonly<{ storage: Storage; cache: ReadCache }>;

/** Consecutive rows of a file, or ascending positions in it. */
export type RowSelection = Readonly<{ start: number; end: number }> | Int32Array;

/** A data file seen through the table's current schema, and through its overlay of merged rows. */
export class DataFileReader {
  readonly #source: ParquetFile | AvroFile;
  readonly #file: OverlaidFile;
  readonly #table: TableColumns;

  private constructor(source: ParquetFile | AvroFile, file: OverlaidFile, table: TableColumns) {
    this.#source = source;
    this.#file = file;
    this.#table = table;
  }

  static async open(lake: Lake, table: TableColumns, file: OverlaidFile): Promise<DataFileReader> {
    const format = extname(file.path).slice(1);
    if (format !== 'parquet' && format !== 'avro')
      throw unsupportedFeature(table.name, `${format.toUpperCase()} data files`, 'Rewrite them as Parquet.');
    const handle = { storage: lake.storage, cache: lake.cache, path: file.path, size: file.size };
    const source = await (format === 'avro'
      ? AvroFile.open(handle, () => table.storedFields(file.schemaId))
      : ParquetFile.open(handle));
    if (source.rowCount !== file.rowCount)
      throw damagedFile(file.path, `it has ${source.rowCount} rows instead of ${file.rowCount}`);
    return new DataFileReader(source, file, table);
  }

  /** Whether the column's values are just those in Parquet pages, so that the pages and their statistics can be used. */
  isPaged(name: string): boolean {
    if (!(this.#source instanceof ParquetFile) || this.#overlayOf(name)) return false;
    return (this.#table.storedAs(name, this.#file.schemaId)?.convert ?? UNCHANGED) === UNCHANGED;
  }

  /** The pages of a column that `isPaged`. Null if the column was added after the file was written. */
  column(name: string): ColumnReader | null {
    const stored = this.#table.storedAs(name, this.#file.schemaId);
    return stored && (this.stored(stored) as ColumnReader);
  }

  /** A column by its name in the file. */
  stored({ name, type }: Field): Pick<ColumnReader, 'read' | 'take'> {
    const reader = this.#source.column(name, type);
    if (!reader) throw damagedFile(this.#file.path, `it has no column ${name}`);
    return reader;
  }

  async read(name: string, rows: RowSelection, stats?: ReadStats): Promise<Column> {
    const stored = this.#table.storedAs(name, this.#file.schemaId);
    const reader = stored && this.stored(stored);
    const column = reader
      ? stored.convert(
          await (rows instanceof Int32Array ? reader.take(rows, stats) : reader.read(rows.start, rows.end, stats)),
        )
      : nullColumn(this.#table.typeOf(name), countOf(rows));
    const overlay = this.#overlayOf(name);
    return overlay ? overlaid(overlay, name, column, rows) : column;
  }

  #overlayOf(name: string): Overlay | null {
    const { overlay } = this.#file;
    return overlay && !this.#table.schema.primaryKeys.includes(name) ? overlay : null;
  }

  /** The key of every row. Files keep a copy of the key columns under a prefix, except in thin mode. */
  keys(): Promise<Column[]> {
    return Promise.all(
      keyNames(this.#table.schema).map((name) => {
        const stored = this.#table.storedAs(name, this.#file.schemaId)!;
        return (this.#source.column(`${KEY_PREFIX}${stored.name}`, stored.type) ?? this.stored(stored)).read(
          0,
          this.#file.rowCount,
        );
      }),
    );
  }

  async lineage(): Promise<Lineage> {
    const names = [SEQUENCE_NUMBER.name, VALUE_KIND.name, ...sequenceFields(this.#table.schema)];
    const [sequence, kinds, ...fields] = await Promise.all(
      names.map((name) => this.read(name, { start: 0, end: this.#file.rowCount })),
    );
    return { fields, sequence: sequence!, kinds: kinds! };
  }

  /** The column by whose values the rows ascend. */
  get sortedBy(): string | null {
    return sortedBy(this.#table.schema)[0] ?? null;
  }

  /** Null if nothing is known of the column's values. */
  rowGroupZones(name: string): ZoneMap | null {
    if (!this.isPaged(name)) return null;
    const type = this.#table.typeOf(name);
    const stored = this.#table.storedAs(name, this.#file.schemaId);
    if (stored) return (this.#source as ParquetFile).rowGroupZones(stored.name, type);
    const { rowCount } = this.#file;
    return zoneMapOf(type, [{ firstRow: 0, rowCount, min: null, max: null, nullCount: rowCount }]);
  }

  async pageZones(name: string): Promise<ZoneMap | null> {
    const ofRowGroups = this.rowGroupZones(name);
    return ofRowGroups && (this.column(name)?.pageZones(ofRowGroups) ?? ofRowGroups);
  }
}

export function countOf(rows: RowSelection): number {
  return rows instanceof Int32Array ? rows.length : rows.end - rows.start;
}

export async function readColumns(
  reader: DataFileReader,
  names: readonly ColumnId[],
  rows: RowSelection,
  stats?: ReadStats,
): Promise<Batch> {
  const columns = await Promise.all(names.map((name) => reader.read(name, rows, stats)));
  return { rowCount: countOf(rows), columns: new Map(names.map((name, at) => [name, columns[at]!])) };
}
