import { extname } from 'node:path/posix';
import type { Batch, ColumnId } from '../../core/columns/batch.ts';
import { type Column, nullColumn } from '../../core/columns/column.ts';
import { damagedFile } from '../../core/errors.ts';
import { castColumn } from '../../core/expressions/cast.ts';
import type { ReadStats } from '../../core/read-stats.ts';
import { type SqlType, sameType } from '../../core/types.ts';
import type { ReadCache } from '../cache.ts';
import type { ColumnReader } from '../parquet/column-reader.ts';
import { ParquetFile } from '../parquet/parquet-file.ts';
import { type ZoneMap, zoneMapOf } from '../parquet/zones.ts';
import type { Storage } from '../storage/storage.ts';
import { unsupportedFeature } from '../table/options.ts';
import type { DataFile } from '../table/scan-unit.ts';
import { sortedBy } from './key-filter.ts';
import type { StoredColumn, TableColumns } from './table-columns.ts';
import { keyNames, type Lineage, SEQUENCE_NUMBER, sequenceFields, VALUE_KIND } from './versions.ts';

/** What every read in one thread shares. */
export type Lake = Readonly<{ storage: Storage; cache: ReadCache }>;

/** Consecutive rows of a file, or ascending positions in it. */
export type RowSelection = Readonly<{ start: number; end: number }> | Int32Array;

/** A data file seen through the table's current schema. */
export class DataFileReader {
  readonly parquet: ParquetFile;
  readonly #file: DataFile;
  readonly #table: TableColumns;

  private constructor(parquet: ParquetFile, file: DataFile, table: TableColumns) {
    this.parquet = parquet;
    this.#file = file;
    this.#table = table;
  }

  static async open(lake: Lake, table: TableColumns, file: DataFile): Promise<DataFileReader> {
    const format = extname(file.path).slice(1);
    if (format !== 'parquet')
      throw unsupportedFeature(table.name, `${format.toUpperCase()} data files`, 'Rewrite them as Parquet.');
    const parquet = await ParquetFile.open({ ...lake, path: file.path, size: file.size });
    if (parquet.rowCount !== file.rowCount)
      throw damagedFile(file.path, `it has ${parquet.rowCount} rows instead of ${file.rowCount}`);
    return new DataFileReader(parquet, file, table);
  }

  /** Null if the column was added after the file was written. */
  column(name: string): ColumnReader | null {
    const stored = this.#table.storedAs(name, this.#file.schemaId);
    return stored && this.stored(stored);
  }

  /** A column by its name in the file. */
  stored({ name, type }: StoredColumn): ColumnReader {
    const reader = this.parquet.column(name, type);
    if (!reader) throw damagedFile(this.#file.path, `it has no column ${name}`);
    return reader;
  }

  async read(name: string, rows: RowSelection, stats?: ReadStats): Promise<Column> {
    const type = this.#table.typeOf(name);
    const reader = this.column(name);
    if (!reader) return nullColumn(type, rows instanceof Int32Array ? rows.length : rows.end - rows.start);
    return asType(
      await (rows instanceof Int32Array ? reader.take(rows, stats) : reader.read(rows.start, rows.end, stats)),
      type,
    );
  }

  /** The key of every row. Files keep a copy of the key columns under a prefix, except in thin mode. */
  keys(): Promise<Column[]> {
    return Promise.all(
      keyNames(this.#table.schema).map((name) => {
        const stored = this.#table.storedAs(name, this.#file.schemaId)!;
        return (this.parquet.column(`_KEY_${stored.name}`, stored.type) ?? this.stored(stored)).read(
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
    const type = this.#table.typeOf(name);
    const stored = this.#table.storedAs(name, this.#file.schemaId);
    if (stored) return sameType(stored.type, type) ? this.parquet.rowGroupZones(stored.name, type) : null;
    const { rowCount } = this.#file;
    return zoneMapOf(type, [{ firstRow: 0, rowCount, min: null, max: null, nullCount: rowCount }]);
  }

  async pageZones(name: string): Promise<ZoneMap | null> {
    const ofRowGroups = this.rowGroupZones(name);
    const stored = this.#table.storedAs(name, this.#file.schemaId);
    return ofRowGroups && stored ? this.stored(stored).pageZones(ofRowGroups) : ofRowGroups;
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

function asType(column: Column, type: SqlType): Column {
  return sameType(column.type, type) ? column : castColumn(column, type);
}
