import { basename } from 'node:path/posix';
import type { IndexEntry } from '../../lake-reader/formats/manifest.ts';
import { type Bucket, deletionRanges } from '../../lake-reader/table/buckets.ts';
import type { DataFile } from '../../lake-reader/table/scan-unit.ts';
import type { TableState } from '../../lake-reader/table/warehouse.ts';
import { deletionEntry } from '../commit/index-entries.ts';
import { describe } from '../compaction/compaction.ts';
import type { Staging } from '../staging.ts';
import { rangesOfTable, type TableRange } from './table-ranges.ts';

/**
 * The deletion vector of `file`, which takes the place of those of `parts`, end to end, and also marks `rows`.
 * Without a file the parts leave the table, and their vectors with them.
 */
export type Remarking = Readonly<{ parts: readonly TableRange[]; file: DataFile | null; rows?: Int32Array }>;

const NO_ROWS = new Int32Array(0);

/**
 * The table's index files afterwards. A file of deletion vectors that loses one is replaced whole, since that is how
 * upstream's writers notice that theirs is out of date.
 */
export async function withDeletionVectors(
  staging: Staging,
  latest: TableState,
  remarkings: readonly Remarking[],
): Promise<IndexEntry[]> {
  const replaced = new Set<IndexEntry>();
  const rewrite = async (bucket: Bucket): Promise<IndexEntry[]> => {
    const own = remarkings.filter(({ parts }) => parts[0]!.bucket === bucket);
    const changed = new Set(own.flatMap(({ parts }) => parts));
    const entryByAnchor = new Map(
      deletionRanges(bucket.indexEntries).map(({ entry, range }) => [basename(range.f0), entry]),
    );
    const entryOf = (range: TableRange): IndexEntry | undefined => entryByAnchor.get(range.anchor._FILE._FILE_NAME);
    for (const range of changed) if (entryOf(range)) replaced.add(entryOf(range)!);
    const neighbours = rangesOfTable(latest)
      .filter((range) => !changed.has(range) && replaced.has(entryOf(range)!))
      .map((range): Remarking => ({ parts: [range], file: range.file }));
    const vectors = [...own, ...neighbours].flatMap(({ parts, file, rows = NO_ROWS }) =>
      file && (rows.length > 0 || parts.some(entryOf)) ? { file, parts: parts.map((part) => part.file), rows } : [],
    );
    if (vectors.length === 0) return [];
    const { directories } = bucket;
    const { deletions } = await staging.run({ kind: 'mark', table: describe(latest), directories, vectors });
    return deletions ? [deletionEntry(bucket.ref, deletions)] : [];
  };
  const added = await Promise.all([...new Set(remarkings.map(({ parts }) => parts[0]!.bucket))].map(rewrite));
  return [...latest.indexFiles.filter((entry) => !replaced.has(entry)), ...added.flat()];
}
