import { isDeepStrictEqual } from 'node:util';
import { mapConcurrently } from '../../core/concurrency.ts';
import type { IndexEntry } from '../../lake-reader/formats/manifest.ts';
import type { Bucket } from '../../lake-reader/table/buckets.ts';
import { conflict } from '../commit/commit.ts';
import { coversAny } from '../commit/index-entries.ts';
import { newEntries } from '../row-buffer.ts';
import { PARALLEL_JOBS, type Prepared, type Staging } from '../staging.ts';
import { withDeletionVectors } from './deletion-vectors.ts';
import { copyRanges, unchangedIn } from './rewrite.ts';
import { rangesOfTable, requireWithin } from './table-ranges.ts';

/**
 * Rewrites the ranges that have deleted rows without them. The others get new ids, since a range has no gaps, and the
 * global index files over the old ids go. `onDropped` hears of those that the latest attempt to commit drops.
 */
export async function purgeDeletedRows(
  staging: Staging,
  selects: (bucket: Bucket) => boolean,
  onDropped: (entries: readonly IndexEntry[]) => void,
): Promise<Prepared | null> {
  const { table } = staging;
  const ranges = rangesOfTable(table).filter(({ bucket, file }) => file.deletions && selects(bucket));
  if (ranges.length === 0) return null;
  for (const range of ranges) requireWithin(table, range);
  const added = await mapConcurrently(ranges, PARALLEL_JOBS, async (range) =>
    newEntries(table, range.bucket, await copyRanges(staging, [range], ['normal', 'vector', 'blob'], true)),
  );
  return {
    count: ranges.length,
    async applyTo(latest) {
      const now = ranges.map((range) => unchangedIn(latest, range));
      if (now.some(({ file }, at) => !isDeepStrictEqual(file.deletions, ranges[at]!.file.deletions)))
        throw conflict(table.name, 'another writer deleted rows that were being rewritten');
      const remarkings = now.map((range) => ({ parts: [range], file: null }));
      const indexFiles = await withDeletionVectors(staging, latest, remarkings);
      const isStale = (entry: IndexEntry): boolean =>
        ranges.some((range) => coversAny(entry, range.firstRowId, range.rowCount));
      onDropped(indexFiles.filter(isStale));
      return {
        kind: 'COMPACT',
        added: added.flat(),
        removed: now.flatMap((range) => range.entries),
        indexFiles: indexFiles.filter((entry) => !isStale(entry)),
      };
    },
  };
}
