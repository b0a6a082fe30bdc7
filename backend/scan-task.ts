import type { Batch } from '../core/columns/batch.ts';
import { columnsUsedBy } from '../core/expressions/expr.ts';
import type { Pause } from '../core/pause.ts';
import type { ReadStats } from '../core/read-stats.ts';
import { DataFileReader, type Lake } from '../lake-reader/scan/data-file-reader.ts';
import { type FileRange, intersectRanges } from '../lake-reader/scan/ranges.ts';
import { type PlacedView, scanRange } from '../lake-reader/scan/rows.ts';
import type { DataFile } from '../lake-reader/table/scan-unit.ts';
import type { Task } from './task.ts';

/** Parquet writers end a page after this many rows. */
const PAGE_ROWS = 20_000;

/** The rows of a task's pieces. A long task reads them page by page, which copies nothing and stays in the CPU's cache. */
export async function* scanPieces(
  lake: Lake,
  views: readonly PlacedView[],
  { fragment, scans }: Task,
  stats: ReadStats,
  pause: Pause,
): AsyncIterable<Batch> {
  const { columns, filter } = fragment;
  const [leading] = columnsUsedBy(filter ? [filter] : [], new Set(columns));
  const pagesByFile = new Map<DataFile, FileRange[] | undefined>();
  for (const { unit, file, range } of scans) {
    const { view } = views[unit]!;
    const stored = view.files[file]!.file;
    if (scans.length > 1 && leading !== undefined && !pagesByFile.has(stored)) {
      const stretches = await (await DataFileReader.open(lake, view.table, stored))
        .column(leading)
        ?.stretches(Number.POSITIVE_INFINITY, PAGE_ROWS);
      pagesByFile.set(
        stored,
        stretches?.map(({ firstRow, rowCount }) => ({ start: firstRow, end: firstRow + rowCount })),
      );
    }
    for (const part of intersectRanges([range], pagesByFile.get(stored) ?? [range])) {
      await pause();
      const batch = await scanRange(lake, views[unit]!, { file, range: part, columns, filter }, stats);
      if (batch) yield batch;
    }
  }
}
