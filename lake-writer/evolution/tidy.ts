import { mapConcurrently } from '../../core/concurrency.ts';
import type { DataFileMeta, IndexEntry, ManifestEntry } from '../../lake-reader/formats/manifest.ts';
import { type Bucket, dataFileOf } from '../../lake-reader/table/buckets.ts';
import { columnSequence, sliceRange } from '../../lake-reader/table/column-pieces.ts';
import { isNormalFile } from '../../lake-reader/table/row-ranges.ts';
import type { TableState, Warehouse } from '../../lake-reader/table/warehouse.ts';
import { indexedFieldIds } from '../commit/index-entries.ts';
import { labelsBySnapshot } from '../commit/ledger.ts';
import { newEntries } from '../row-buffer.ts';
import type { Prepared, Staging } from '../staging.ts';
import { type Remarking, withDeletionVectors } from './deletion-vectors.ts';
import { copyGroup, copyNormalFiles, unchangedIn } from './rewrite.ts';
import { entryOf, rangesOfTable } from './table-ranges.ts';
import { type Tidying, TidyPlanner } from './tidy-plan.ts';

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
  const done = await mapConcurrently(tidyings, width, async (tidying) => {
    const { ranges, joinsNormalFiles, vectorMerges } = tidying;
    const [joined] = joinsNormalFiles ? await copyNormalFiles(staging, ranges, false) : [];
    const vectors = await mapConcurrently(vectorMerges, width, (merge) => mergeTiles(staging, merge));
    const files = [...(joined ? [joined] : []), ...vectors.flat()];
    return { ranges, joined, added: newEntries(table, ranges[0]!.bucket, files), removed: replacedBy(tidying) };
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

async function mergeTiles(
  staging: Staging,
  { field, tiles }: Tidying['vectorMerges'][number],
): Promise<DataFileMeta[]> {
  const parts = tiles.map(({ range, member }) => ({
    ...sliceRange(range.file, member.start, member.start + member.rowCount),
    deletions: null,
  }));
  const sequence = tiles.reduce(
    (last, { member }) => Math.max(last, columnSequence(staging.table, member, field.id)),
    0,
  );
  const { range, member } = tiles[0]!;
  const group = { kind: 'vector', fields: [field] } as const;
  const files = await copyGroup(staging, range, group, parts, range.firstRowId + member.start, sequence);
  return files.map((file) => ({ ...file, _SCHEMA_ID: BigInt(member.schemaId) }));
}

function replacedBy({ ranges, joinsNormalFiles, vectorMerges, unread }: Tidying): ManifestEntry[] {
  const normal = ranges.flatMap(({ entries }) => entries.filter(({ _FILE }) => isNormalFile(_FILE._FILE_NAME)));
  const vectors = vectorMerges.flatMap(({ tiles }) => tiles.map(({ range, member }) => entryOf(range, member)));
  return [...new Set([...(joinsNormalFiles ? normal : []), ...vectors, ...unread])];
}
