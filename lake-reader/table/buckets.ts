import { basename } from 'node:path/posix';
import { KiB } from '../../core/limits.ts';
import type { Value } from '../../core/types.ts';
import { decodeBinaryRow } from '../formats/binary-row.ts';
import {
  type BucketRef,
  bucketKey,
  type DataFileMeta,
  DELETION_VECTORS,
  type DeletionRange,
  type IndexEntry,
  type ManifestEntry,
  POSTPONED_BUCKET,
} from '../formats/manifest.ts';
import type { TableSchema } from '../formats/schema.ts';
import { EXTERNAL_URI, uriBeside } from '../storage/external-uri.ts';
import { type BucketDirectories, bucketDirectories, partitionFields } from './layout.ts';
import {
  combinesVersions,
  firstSettledLevel,
  hasColumnGroups,
  hasDeletionVectors,
  tracksRows,
  unsupportedFeature,
  vectorIndexes,
} from './options.ts';
import { isNormalFile, type RowRange, rowRangesOf } from './row-ranges.ts';
import type { DataFile, Member, ScanUnit, ValueStats } from './scan-unit.ts';
import { validSegments } from './segments.ts';

/** One bucket of one partition, as a snapshot's manifests describe it. */
export type Bucket = Readonly<{
  ref: BucketRef;
  partition: readonly Value[];
  directories: BucketDirectories;
  /** Oldest first. */
  entries: readonly ManifestEntry[];
  indexEntries: readonly IndexEntry[];
}>;

/** Groups a snapshot's files. Buckets come in the order of their stored partitions, then of their numbers. */
export function groupIntoBuckets(
  path: string,
  schema: TableSchema,
  files: readonly ManifestEntry[],
  indexFiles: readonly IndexEntry[],
): Bucket[] {
  const indexesByBucket = groupByBucket(indexFiles);
  const partitionTypes = partitionFields(schema).map((field) => field.type);
  return [...groupByBucket(files.filter((entry) => entry._BUCKET !== POSTPONED_BUCKET))]
    .map(([key, entries]) => {
      const { _PARTITION, _BUCKET } = entries[0]!;
      const partition = decodeBinaryRow(_PARTITION, partitionTypes);
      return {
        ref: { _PARTITION, _BUCKET },
        partition,
        directories: bucketDirectories(path, schema, partition, _BUCKET),
        entries: entries.sort((a, b) => b._FILE._LEVEL - a._FILE._LEVEL),
        indexEntries: indexesByBucket.get(key) ?? [],
      };
    })
    .sort((a, b) => a.ref._PARTITION.compare(b.ref._PARTITION) || a.ref._BUCKET - b.ref._BUCKET);
}

function groupByBucket<T extends BucketRef>(entries: readonly T[]): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const entry of entries) {
    const key = bucketKey(entry);
    if (!groups.get(key)?.push(entry)) groups.set(key, [entry]);
  }
  return groups;
}

const keyedBuckets = new WeakMap<readonly Bucket[], ReadonlyMap<string, Bucket>>();

/** By `bucketKey`. */
export function bucketsByKey(buckets: readonly Bucket[]): ReadonlyMap<string, Bucket> {
  if (!keyedBuckets.has(buckets))
    keyedBuckets.set(buckets, new Map(buckets.map((bucket) => [bucketKey(bucket.ref), bucket])));
  return keyedBuckets.get(buckets)!;
}

export function deletionRanges(
  indexEntries: readonly IndexEntry[],
): Readonly<{ entry: IndexEntry; range: DeletionRange }>[] {
  return indexEntries.flatMap((entry) =>
    entry._INDEX_TYPE === DELETION_VECTORS
      ? (entry._DELETIONS_VECTORS_RANGES ?? []).map((range) => ({ entry, range }))
      : [],
  );
}

/** In a data-evolution table its files are the bucket's row ranges, in the order of `rowRangesOf`. */
export function scanUnitOf(
  table: string,
  schema: TableSchema,
  { directories, entries, indexEntries }: Bucket,
): ScanUnit {
  const metas = entries.map((entry) => entry._FILE);
  const remote = [...metas, ...indexEntries].find(
    (file) => file._EXTERNAL_PATH && !EXTERNAL_URI.test(file._EXTERNAL_PATH),
  );
  if (remote)
    throw unsupportedFeature(
      table,
      `an external path that is neither a file: nor an s3: URI (${remote._EXTERNAL_PATH})`,
    );

  // Upstream ignores deletion vectors unless the option is on.
  const deletions = new Map(
    deletionRanges(hasDeletionVectors(schema) ? indexEntries : []).map(({ entry, range }) => [
      basename(range.f0),
      { path: pathOf(directories.index, entry), offset: range.f1 },
    ]),
  );
  if (hasColumnGroups(schema)) {
    const files = rowRangesOf(entries).map((range) => ({
      ...rangeFileOf(schema, directories, range),
      deletions: deletions.get(range.anchor._FILE._FILE_NAME) ?? null,
    }));
    return { files, segments: [] };
  }
  const asStoredFrom = combinesVersions(schema)
    ? firstSettledLevel(
        schema,
        metas.map((file) => file._LEVEL),
      )
    : 0;
  const files = metas.map((file) => ({
    ...dataFileOf(schema, directories, file),
    deletions: deletions.get(file._FILE_NAME) ?? null,
    ...(file._LEVEL >= asStoredFrom && valueStatsOf(file)),
  }));
  const positions = new Map(metas.map((file, at) => [file, at]));
  const segments = vectorIndexes(schema).flatMap((index) =>
    validSegments(index, metas, indexEntries).map(({ entry, files: covered }) => ({
      path: pathOf(directories.index, entry),
      size: Number(entry._FILE_SIZE),
      fieldId: index.field.id,
      vectorCount: Number(entry._ROW_COUNT),
      files: covered.map((file) => positions.get(file)!),
    })),
  );
  return { files, segments };
}

/** A row range without its deletion vector. */
export function rangeFileOf(schema: TableSchema, directories: BucketDirectories, range: RowRange): DataFile {
  const members = range.entries.map(({ _FILE: file }): Member => {
    const columns = file._WRITE_COLS ?? null;
    return {
      ...dataFileOf(schema, directories, file),
      ...valueStatsOf({ ...file, _VALUE_STATS_COLS: file._VALUE_STATS_COLS ?? columns }),
      start: Number(file._FIRST_ROW_ID) - range.firstRowId,
      columns,
      ...(file._WRITE_COLS_SEQUENCES && { sequences: file._WRITE_COLS_SEQUENCES.map(Number) }),
    };
  });
  const normal = members.filter(({ path }) => isNormalFile(path));
  const size = normal.reduce((sum, member) => sum + member.size, 0);
  return { ...dataFileOf(schema, directories, range.anchor._FILE), size, tracking: normal[0]!.tracking!, members };
}

/** A unit lists every file of its bucket, so the bounds of very wide rows are left to the footers. */
const MOST_STATS_BYTES = 2 * KiB;

function valueStatsOf({ _VALUE_STATS, _VALUE_STATS_COLS }: DataFileMeta): Readonly<{ stats: ValueStats }> | null {
  const { _MIN_VALUES: min, _MAX_VALUES: max, _NULL_COUNTS: counts } = _VALUE_STATS;
  if (!counts || min.length + max.length > MOST_STATS_BYTES) return null;
  const nullCounts = counts.map((count) => (count === null || count < 0n ? null : Number(count)));
  const columns = _VALUE_STATS_COLS ?? null;
  return { stats: { columns, min: min.toString('base64'), max: max.toString('base64'), nullCounts } };
}

export function pathOf(directory: string, { _FILE_NAME, _EXTERNAL_PATH }: DataFileMeta | IndexEntry): string {
  return _EXTERNAL_PATH ? uriBeside(directory, _EXTERNAL_PATH) : `${directory}/${_FILE_NAME}`;
}

/** A file without its deletion vector. */
export function dataFileOf(schema: TableSchema, directories: BucketDirectories, file: DataFileMeta): DataFile {
  return {
    path: pathOf(directories.data, file),
    size: Number(file._FILE_SIZE),
    rowCount: Number(file._ROW_COUNT),
    level: file._LEVEL,
    schemaId: Number(file._SCHEMA_ID),
    minKey: file._MIN_KEY.toString('base64'),
    maxKey: file._MAX_KEY.toString('base64'),
    retractions: schema.primaryKeys.length > 0 && file._DELETE_ROW_COUNT !== 0n,
    deletions: null,
    ...((tracksRows(schema) || hasColumnGroups(schema)) && {
      tracking: {
        firstRowId: typeof file._FIRST_ROW_ID === 'bigint' ? Number(file._FIRST_ROW_ID) : null,
        oldest: Number(file._MIN_SEQUENCE_NUMBER),
        sequence: Number(file._MAX_SEQUENCE_NUMBER),
      },
    }),
  };
}
