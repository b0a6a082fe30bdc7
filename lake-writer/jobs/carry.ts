import { RowMask } from '../../core/columns/row-mask.ts';
import { undeletedRows } from '../../lake-reader/scan/bucket-view.ts';
import { DataFileReader, type Lake } from '../../lake-reader/scan/data-file-reader.ts';
import { findKeys } from '../../lake-reader/scan/key-merge.ts';
import { TableColumns } from '../../lake-reader/scan/table-columns.ts';
import { type CarryJob, type JobResult, NOTHING_WRITTEN } from './job.ts';
import type { JobOutput } from './job-output.ts';

/** Above level 0 a key has one live row, so a row deleted from an input is found again in the output by its key. */
export async function carryDeletions(lake: Lake, job: CarryJob, output: JobOutput): Promise<JobResult> {
  const table = new TableColumns(job.table);
  const remaining = new Map((await undeletedRows(lake.storage, job.current)).map((each) => [each.file.path, each]));
  const written = job.written.map((file) => ({ file, live: RowMask.all(file.rowCount) }));
  for (const { file, live: liveBefore } of await undeletedRows(lake.storage, job.before)) {
    const liveNow = remaining.get(file.path)!.live;
    remaining.delete(file.path);
    if (liveNow.count === liveBefore.count) continue;
    const rows = [...liveBefore.rowsBetween(0, file.rowCount).filter((row) => !liveNow.has(row))];
    const columns = await (await DataFileReader.open(lake, table, file)).keys();
    for (const target of written)
      await findKeys(lake, table, { columns, rows }, target, (_, row) => target.live.delete(row));
  }
  return { ...NOTHING_WRITTEN, deletions: await output.deletionFile([...remaining.values(), ...written]) };
}
