import { type Batch, sliceBatch } from '../../core/columns/batch.ts';
import { MiB } from '../../core/limits.ts';
import { APPENDED, type DataFileMeta } from '../../lake-reader/formats/manifest.ts';
import type { TableSchema } from '../../lake-reader/formats/schema.ts';
import { ROW_ID, SEQUENCE_NUMBER } from '../../lake-reader/scan/versions.ts';
import type { JobOutput } from '../jobs/job-output.ts';
import { sizeOption } from '../parquet/settings.ts';
import { columnGroups, VECTOR_FORMAT_OPTION } from './column-groups.ts';
import { writeGroup } from './group-files.ts';
import { evenCuts } from './table-ranges.ts';

// Changing one value rewrites its column for a whole row range, which these keep affordable.
const RANGE_ROWS = 2 ** 20;
const VECTOR_FILE_BYTES = 128 * MiB;
/** For a table that has yet to gain its vectors: a backfill can then buffer a range of 1,536 floats a row. */
const ROWS_BEFORE_VECTORS = 20_000;

/** A NULL sequence number stands for the file's. */
const TRACKING_FIELDS = [
  { id: 2 ** 31 - 6, name: ROW_ID.name, type: 'BIGINT' },
  { id: 2 ** 31 - 2, name: SEQUENCE_NUMBER.name, type: 'BIGINT' },
];

export function mostRangeRows(schema: TableSchema): number {
  const { options } = schema;
  if ('target-file-row-num' in options) return Math.min(Number(options['target-file-row-num']), 2 ** 30);
  if (!options[VECTOR_FORMAT_OPTION]) return RANGE_ROWS;
  const dimensions = schema.fields.map(({ type }) => (typeof type === 'string' ? 0 : (type.length ?? 0)));
  const rowBytes = 4 * Math.max(...dimensions);
  const fileBytes = sizeOption(options, 'vector.target-file-size') ?? VECTOR_FILE_BYTES;
  return rowBytes === 0 ? ROWS_BEFORE_VECTORS : Math.min(RANGE_ROWS, Math.ceil(fileBytes / rowBytes));
}

/** Writes rows of a table that tracks them. Each normal file is followed by the other groups' files for its rows. */
export async function writeNewRows(
  output: JobOutput,
  schema: TableSchema,
  batches: readonly Batch[],
): Promise<DataFileMeta[]> {
  if (batches[0]!.columns.has(ROW_ID.name)) return writeWithRowIds(output, schema, batches, APPENDED);
  const [normal, ...others] = columnGroups(schema);
  const placement = { source: APPENDED, firstRowId: null, whole: false } as const;
  const rowCount = batches.reduce((sum, batch) => sum + batch.rowCount, 0);
  const written: DataFileMeta[] = [];
  for (const cut of evenCuts(rowCount, Math.ceil(rowCount / mostRangeRows(schema)))) {
    let { start } = cut;
    for (const file of await writeGroup(output, schema, normal!, rowsBetween(batches, start, cut.end), placement)) {
      const rows = [...rowsBetween(batches, start, start + Number(file._ROW_COUNT))];
      written.push(file);
      for (const group of others)
        written.push(...(await writeGroup(output, schema, group, rows, { ...placement, whole: true })));
      start += Number(file._ROW_COUNT);
    }
  }
  return written;
}

/** Under row tracking alone, rows that move to another file take their ids and sequence numbers along. */
export function writeWithRowIds(
  output: JobOutput,
  schema: TableSchema,
  batches: AsyncIterable<Batch> | Iterable<Batch>,
  source: 0 | 1,
): Promise<DataFileMeta[]> {
  const group = { kind: 'normal', fields: [...schema.fields, ...TRACKING_FIELDS] } as const;
  return writeGroup(output, schema, group, batches, { source, firstRowId: null, whole: false });
}

function* rowsBetween(batches: readonly Batch[], start: number, end: number): Iterable<Batch> {
  let first = 0;
  for (const batch of batches) {
    const [from, to] = [Math.max(start - first, 0), Math.min(end - first, batch.rowCount)];
    if (from < to) yield sliceBatch(batch, from, to);
    first += batch.rowCount;
  }
}
