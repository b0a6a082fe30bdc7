import { mapConcurrently } from '../../core/concurrency.ts';
import type { IndexEntry, ManifestEntry } from '../../lake-reader/formats/manifest.ts';
import { type Bucket, dataFileOf } from '../../lake-reader/table/buckets.ts';
import { isNormalFile, isVectorFile } from '../../lake-reader/table/row-ranges.ts';
import type { TableState, Warehouse } from '../../lake-reader/table/warehouse.ts';
import { indexedFieldIds } from '../commit/index-entries.ts';
import { labelsBySnapshot } from '../commit/ledger.ts';
import { newEntries } from '../row-buffer.ts';
import type { Prepared, Staging } from '../staging.ts';
import { type Remarking, withDeletionVectors } from './deletion-vectors.ts';
import { copyRanges, unchangedIn } from './rewrite.ts';
import { rangesOfTable } from './table-ranges.ts';
import { TidyPlanner } from './tidy-plan.ts';

/** Compacts a data-evolution table. Rows keep their ids, so deletion vectors and global indexes stay true. */
export async function tidyRanges(
  warehouse: Warehouse,
  staging: Staging,
  { isFull, selects, width }: Readonly<{ isFull: boolean; selects(bucket: Bucket): boolean; width: number }>,
): Promise<Prepared | null> {
  const { table } = staging;
  const planner = new TidyPlanner(table, await labelsBySnapshot(warehouse, table), isFull);
  const tidyings = planner.plan(rangesOfTable(table).filter(({ bucket }) => selects(bucket)));
  if (tidyings.length === 0) return null;
  const done = await mapConcurrently(tidyings, width, async ({ ranges, mergesNormalFiles, unread }) => {
    const joinsRanges = ranges.length > 1;
    const files = mergesNormalFiles
      ? await copyRanges(staging, ranges, joinsRanges ? ['normal', 'vector'] : ['normal'], false)
      : [];
    const isCopied = ({ _FILE: { _FILE_NAME: name } }: ManifestEntry): boolean =>
      isNormalFile(name) ? mergesNormalFiles : joinsRanges && isVectorFile(name);
    const removed = new Set([...ranges.flatMap(({ entries }) => entries.filter(isCopied)), ...unread]);
    return { ranges, joined: files[0], added: newEntries(table, ranges[0]!.bucket, files), removed: [...removed] };
  });
  return {
    count: new Set(tidyings.map(({ ranges }) => ranges[0]!.bucket)).size,
    async applyTo(latest) {
      const remarkings = done.flatMap(({ ranges, joined }): Remarking[] => {
        const parts = ranges.map((range) => unchangedIn(latest, range));
        return joined ? [{ parts, file: dataFileOf(table.schema, parts[0]!.bucket.directories, joined) }] : [];
      });
      return {
        kind: 'COMPACT',
        added: done.flatMap(({ added }) => added),
        removed: done.flatMap(({ removed }) => removed),
        indexFiles: (await withDeletionVectors(staging, latest, remarkings)).filter(
          (entry) => !indexesDropped(latest, entry),
        ),
      };
    },
  };
}

/** No statement can name the column of such an index, so it would stay for ever. */
function indexesDropped({ schema }: TableState, entry: IndexEntry): boolean {
  return indexedFieldIds(entry).some((id) => !schema.fields.some((field) => field.id === id));
}
