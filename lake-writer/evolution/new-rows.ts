import { type Batch, sliceBatch } from '../../core/columns/batch.ts';
import { APPENDED, type DataFileMeta } from '../../lake-reader/formats/manifest.ts';
import type { TableSchema } from '../../lake-reader/formats/schema.ts';
import { ROW_ID, SEQUENCE_NUMBER } from '../../lake-reader/scan/versions.ts';
import type { JobOutput } from '../jobs/job-output.ts';
import { columnGroups } from './column-groups.ts';
import { writeGroup } from './group-files.ts';

/** Changing one value rewrites its column for a whole row range, which this keeps affordable. */
const RANGE_ROWS = 2 ** 20;

/** A NULL sequence number stands for the file's. */
const TRACKING_FIELDS = [
  { id: 2 ** 31 - 6, name: ROW_ID.name, type: 'BIGINT' },
  { id: 2 ** 31 - 2, name: SEQUENCE_NUMBER.name, type: 'BIGINT' },
];

export function mostRangeRows({ options }: TableSchema): number {
  return Math.min(Number(options['target-file-row-num'] ?? RANGE_ROWS), 2 ** 30);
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
  for (let start = 0; start < rowCount; ) {
    const rows = rowsBetween(batches, start, start + mostRangeRows(schema));
    for (const file of await writeGroup(output, schema, normal!, rows, placement)) {
      const end = start + Number(file._ROW_COUNT);
      written.push(file);
      for (const group of others)
        written.push(...(await writeGroup(output, schema, group, rowsBetween(batches, start, end), placement)));
      start = end;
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
