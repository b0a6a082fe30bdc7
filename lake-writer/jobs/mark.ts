import { RowMask } from '../../core/columns/row-mask.ts';
import { undeletedRows } from '../../lake-reader/scan/bucket-view.ts';
import type { Lake } from '../../lake-reader/scan/data-file-reader.ts';
import { type JobResult, type MarkJob, NOTHING_WRITTEN } from './job.ts';
import type { JobOutput } from './job-output.ts';

/** Writes the deletion vectors of some row ranges as one file. */
export async function markDeleted(lake: Lake, { vectors }: MarkJob, output: JobOutput): Promise<JobResult> {
  const earlier = await undeletedRows(
    lake.storage,
    vectors.flatMap((vector) => vector.parts),
  );
  const files = vectors.map(({ file, parts, rows }) => {
    const live = RowMask.none(file.rowCount);
    let start = 0;
    for (const part of earlier.splice(0, parts.length)) {
      live.addFrom(part.live, 0, part.file.rowCount, start);
      start += part.file.rowCount;
    }
    for (const row of rows) live.delete(row);
    return { file, live };
  });
  return { ...NOTHING_WRITTEN, deletions: await output.deletionFile(files) };
}
