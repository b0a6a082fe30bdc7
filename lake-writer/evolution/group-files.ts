import type { Batch } from '../../core/columns/batch.ts';
import type { DataFileMeta } from '../../lake-reader/formats/manifest.ts';
import type { TableSchema } from '../../lake-reader/formats/schema.ts';
import type { DataFileReader } from '../../lake-reader/scan/data-file-reader.ts';
import { bytesOfPieces, piecesOf } from '../../lake-reader/table/column-pieces.ts';
import type { DataFile, TableDescription } from '../../lake-reader/table/scan-unit.ts';
import type { Placement } from '../data-file/data-file-writer.ts';
import type { JobOutput } from '../jobs/job-output.ts';
import { columnDefaults } from '../schema/defaults.ts';
import { type ColumnGroup, copyableColumn, isBlob } from './column-groups.ts';
import { UNCOMMITTED } from './row-ids.ts';

export type GroupPlacement = Readonly<{
  source: 0 | 1;
  /** Null leaves the ids to the commit. */
  firstRowId: bigint | null;
  /** Makes one Parquet file, however large. A range's normal files must span it, and pypaimon needs its vector files to. */
  whole: boolean;
}> &
  Pick<Placement, 'changed'>;

/** Writes one group's columns of the batches, as files that follow each other in row id. */
export async function writeGroup(
  output: JobOutput,
  schema: TableSchema,
  { kind, fields }: ColumnGroup,
  batches: AsyncIterable<Batch> | Iterable<Batch>,
  { source, firstRowId, whole, changed }: GroupPlacement,
): Promise<DataFileMeta[]> {
  const names = fields.map((field) => field.name);
  const options = Object.assign(
    {},
    ...(kind === 'vector' ? fields.map(columnDefaults) : []),
    schema.options,
    { 'metadata.stats-dense-store': 'true' },
    ...fields
      .filter((field) => isBlob(field) || !schema.fields.some(({ id }) => id === field.id))
      .map(({ name }) => ({ [`fields.${name}.stats-mode`]: 'none' })),
  );
  const files = await output.dataFiles(
    batches,
    {
      level: 0,
      source,
      ...(kind === 'vector' && { extension: 'vector.parquet' }),
      ...(kind === 'blob' && { extension: 'blob', changed }),
      ...(whole && { targetBytes: Number.POSITIVE_INFINITY }),
    },
    { ...schema, fields, options },
  );
  const isPartial = fields.length !== schema.fields.length;
  let nextRowId = firstRowId;
  return files.map((file) => {
    const _FIRST_ROW_ID = nextRowId;
    if (nextRowId !== null) nextRowId += file._ROW_COUNT;
    return {
      ...file,
      _FIRST_ROW_ID,
      _MIN_SEQUENCE_NUMBER: UNCOMMITTED,
      _MAX_SEQUENCE_NUMBER: UNCOMMITTED,
      ...(isPartial && { _WRITE_COLS: names, _VALUE_STATS_COLS: file._VALUE_STATS_COLS ?? names }),
    };
  });
}

/** Some rows of a group's columns, as `writeGroup` takes them. */
export async function readGroup(reader: DataFileReader, { fields }: ColumnGroup, rows: Int32Array): Promise<Batch> {
  const columns = fields.map(async (field) => [field.name, await reader.read(copyableColumn(field), rows)] as const);
  return { rowCount: rows.length, columns: new Map(await Promise.all(columns)) };
}

/** What `readGroup` reads for the whole of a range, as stored. */
export function groupBytes(table: TableDescription, range: DataFile, { kind, fields }: ColumnGroup): number {
  if (kind === 'blob') return 0;
  const bytes = fields.map(({ id }) => bytesOfPieces(piecesOf(table, range, id)));
  return Math.max(...bytes, kind === 'normal' ? range.size : 0);
}
