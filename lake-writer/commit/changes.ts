import {
  bucketKey,
  DELETION_VECTORS,
  entryIdentity,
  type IndexEntry,
  type ManifestEntry,
} from '../../lake-reader/formats/manifest.ts';
import { type Bucket, bucketsByKey, dataFileOf } from '../../lake-reader/table/buckets.ts';
import { unsupportedFeature } from '../../lake-reader/table/options.ts';
import type { TableState } from '../../lake-reader/table/warehouse.ts';
import { describe } from '../compaction/compaction.ts';
import { compactBuckets } from '../compaction/maintenance.ts';
import { planFull } from '../compaction/policy.ts';
import { newEntries, nextSequenceNumber, SEQUENCE_HEADROOM } from '../row-buffer.ts';
import { bucketCount } from '../schema/writable.ts';
import type { Staging } from '../staging.ts';
import { type Change, conflict } from './commit.ts';

// The ways in which newly written buckets become a change to the newest state.

export function appending(latest: TableState, written: readonly Bucket[]): Change {
  const partitions = new Set(written.map(partitionKey));
  const buckets = bucketCount(latest.schema);
  for (const bucket of buckets > 0 ? latest.buckets : []) {
    const stored = bucket.entries[0]!._TOTAL_BUCKETS;
    if (stored !== buckets && partitions.has(partitionKey(bucket))) {
      throw unsupportedFeature(
        latest.name,
        `${buckets} buckets where its data is in ${stored}`,
        'Rewrite the data with INSERT OVERWRITE first.',
      );
    }
  }
  return { kind: 'APPEND', added: written.flatMap((bucket) => bucket.entries), removed: [] };
}

export function partitionKey(bucket: Pick<Bucket, 'ref'>): string {
  return bucket.ref._PARTITION.toString('hex');
}

/** The written buckets of a key table, numbered again where another writer has since used their sequence numbers. */
export function numberedAfter(
  staging: Staging,
  latest: TableState,
  written: readonly Bucket[],
  attempt: number,
): Promise<Bucket[]> {
  const { table } = staging;
  return Promise.all(
    written.map(async (bucket) => {
      const lowest = BigInt64Array.from(bucket.entries, ({ _FILE }) => _FILE._MIN_SEQUENCE_NUMBER).sort()[0]!;
      const overlap = nextSequenceNumber(bucketsByKey(latest.buckets).get(bucketKey(bucket.ref))) - lowest;
      if (overlap <= 0n) return bucket;
      const { directories } = bucket;
      const files = bucket.entries.map(({ _FILE }) => dataFileOf(table.schema, directories, _FILE));
      // More room at each attempt, so that the writer who has lost most often wins next.
      const shift = overlap + BigInt(attempt) * SEQUENCE_HEADROOM;
      const result = await staging.run({ kind: 'renumber', table: describe(table), directories, files, shift });
      return { ...bucket, entries: newEntries(table, bucket, result.written) };
    }),
  );
}

/**
 * The written buckets of a key table, compacted and indexed before anyone sees them. Left in level 0, an overwrite
 * would look to upstream's readers like an emptied table.
 */
export async function settled(staging: Staging, written: readonly Bucket[]): Promise<Bucket[]> {
  const compactions = await compactBuckets(staging, written, planFull);
  return Promise.all(
    written.map(async (bucket, at) => {
      const { added, indexEntries } = await compactions[at]!.applyTo(staging.table, bucket);
      return { ...bucket, entries: added, indexEntries };
    }),
  );
}

export function overwriting(
  latest: TableState,
  written: readonly Bucket[],
  replaces: (bucket: Bucket) => boolean,
): Change {
  const replaced = latest.buckets.filter(replaces);
  const emptied = new Set([...replaced, ...written].map(partitionKey));
  const otherIndexes = latest.indexFiles.filter((entry) => !emptied.has(partitionKey({ ref: entry })));
  return {
    kind: 'OVERWRITE',
    added: written.flatMap((bucket) => bucket.entries),
    removed: replaced.flatMap((bucket) => bucket.entries),
    indexFiles: [...otherIndexes, ...written.flatMap((bucket) => bucket.indexEntries)],
  };
}

/** Swaps some files of an append table for the written ones. */
export function replacing(latest: TableState, written: readonly Bucket[], removed: readonly ManifestEntry[]): Change {
  const live = new Set(latest.buckets.flatMap((bucket) => bucket.entries.map(entryIdentity)));
  if (!removed.every((entry) => live.has(entryIdentity(entry))))
    throw conflict(latest.name, 'another writer replaced the same files');
  const names = new Set(removed.map((entry) => entry._FILE._FILE_NAME));
  const withoutTheirDeletions = (entry: IndexEntry): IndexEntry[] => {
    if (entry._INDEX_TYPE !== DELETION_VECTORS) return [entry];
    const ranges = entry._DELETIONS_VECTORS_RANGES?.filter((range) => !names.has(range.f0)) ?? [];
    return ranges.length > 0
      ? [{ ...entry, _DELETIONS_VECTORS_RANGES: ranges, _ROW_COUNT: BigInt(ranges.length) }]
      : [];
  };
  return {
    ...appending(latest, written),
    kind: 'OVERWRITE',
    removed,
    indexFiles: latest.indexFiles.flatMap(withoutTheirDeletions),
  };
}
