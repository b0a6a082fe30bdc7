import { isDeepStrictEqual } from 'node:util';
import { mapConcurrently } from '../../core/concurrency.ts';
import type { DataFileMeta, IndexEntry } from '../../lake-reader/formats/manifest.ts';
import type { Bucket } from '../../lake-reader/table/buckets.ts';
import { columnSequence, piecesOf, sliceRange } from '../../lake-reader/table/column-pieces.ts';
import { conflict } from '../commit/commit.ts';
import { coversAny } from '../commit/index-entries.ts';
import { newEntries } from '../row-buffer.ts';
import { PARALLEL_JOBS, type Prepared, type Staging } from '../staging.ts';
import { groupKindOf } from './column-groups.ts';
import { withDeletionVectors } from './deletion-vectors.ts';
import { copyGroup, copyNormalFiles, unchangedIn } from './rewrite.ts';
import { lastWriteOf, rangesOfTable, requireWithin, type TableRange } from './table-ranges.ts';
import { normalFieldsOf } from './tidy-plan.ts';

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
  for (const range of ranges) requireWithin(table, range, range.file.members!);
  const added = await mapConcurrently(ranges, PARALLEL_JOBS, async (range) =>
    newEntries(table, range.bucket, await copyLiveRows(staging, range)),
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

/** The normal file first, as the commit needs it to give out ids. */
async function copyLiveRows(staging: Staging, range: TableRange): Promise<DataFileMeta[]> {
  const { table } = staging;
  const files = await copyNormalFiles(staging, [range], true);
  const copied = normalFieldsOf(table, [range]);
  for (const field of table.schema.fields) {
    const last = lastWriteOf(table, range, field.id);
    if (last === 0 || copied.includes(field)) continue;
    const isBlob = groupKindOf(table.schema, field) === 'blob';
    const group = { kind: isBlob ? 'blob' : 'vector', fields: [field] } as const;
    const pieces = isBlob ? [{ start: 0, end: range.rowCount, member: null }] : piecesOf(table, range.file, field.id);
    for (const { start, end, member } of pieces) {
      const sequence = member ? columnSequence(table, member, field.id) : last;
      files.push(...(await copyGroup(staging, range, group, [sliceRange(range.file, start, end)], null, sequence)));
    }
  }
  return files;
}
