import type { Batch } from '../../core/columns/batch.ts';
import { fixedColumn } from '../../core/columns/column.ts';
import { RowMask } from '../../core/columns/row-mask.ts';
import { APPENDED } from '../../lake-reader/formats/manifest.ts';
import type { Lake } from '../../lake-reader/scan/data-file-reader.ts';
import { TableColumns } from '../../lake-reader/scan/table-columns.ts';
import { SEQUENCE_NUMBER } from '../../lake-reader/scan/versions.ts';
import { type JobResult, NOTHING_WRITTEN, type RenumberJob } from './job.ts';
import type { JobOutput } from './job-output.ts';
import { storedRows } from './stored-rows.ts';

export async function renumber(lake: Lake, job: RenumberJob, output: JobOutput): Promise<JobResult> {
  const table = new TableColumns(job.table);
  const written = [];
  for (const file of job.files) {
    const rows = storedRows(lake, table, [{ file, live: RowMask.all(file.rowCount) }]);
    written.push(...(await output.dataFiles(shifted(rows, job.shift), { level: 0, source: APPENDED })));
  }
  return { ...NOTHING_WRITTEN, written };
}

async function* shifted(batches: AsyncIterable<Batch>, shift: bigint): AsyncIterable<Batch> {
  for await (const { rowCount, columns } of batches) {
    const numbers = (columns.get(SEQUENCE_NUMBER.name)!.values as BigInt64Array).map((number) => number + shift);
    yield { rowCount, columns: new Map(columns).set(SEQUENCE_NUMBER.name, fixedColumn(SEQUENCE_NUMBER.type, numbers)) };
  }
}
