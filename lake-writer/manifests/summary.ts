import { valueComparator } from '../../core/columns/compare.ts';
import { columnOf } from '../../core/columns/values.ts';
import type { SqlType, Value } from '../../core/types.ts';
import { decodeBinaryRow, encodeBinaryRow } from '../../lake-reader/formats/binary-row.ts';
import { ADD, type ManifestEntry, type ManifestMeta, type StoredStats } from '../../lake-reader/formats/manifest.ts';
import type { TableSchema } from '../../lake-reader/formats/schema.ts';
import { partitionFields } from '../../lake-reader/table/layout.ts';

/** What a manifest list says of a manifest with these entries (one or more). Readers skip manifests by it. */
export function summarize(
  entries: readonly ManifestEntry[],
  schema: TableSchema,
): Omit<ManifestMeta, '_FILE_NAME' | '_FILE_SIZE'> {
  const files = entries.map((entry) => entry._FILE);
  const added = entries.filter((entry) => entry._KIND === ADD).length;
  const buckets = entries.map((entry) => entry._BUCKET);
  const levels = files.map((file) => file._LEVEL);
  const totalBuckets = entries[0]!._TOTAL_BUCKETS;
  const hasRowIds = files.every((file) => typeof file._FIRST_ROW_ID === 'bigint');
  return {
    _NUM_ADDED_FILES: BigInt(added),
    _NUM_DELETED_FILES: BigInt(entries.length - added),
    _PARTITION_STATS: partitionStats(entries, schema),
    _SCHEMA_ID: greatest(files.map((file) => file._SCHEMA_ID)),
    _MIN_BUCKET: least(buckets),
    _MAX_BUCKET: greatest(buckets),
    _MIN_LEVEL: least(levels),
    _MAX_LEVEL: greatest(levels),
    _MIN_ROW_ID: hasRowIds ? least(files.map((file) => file._FIRST_ROW_ID!)) : null,
    _MAX_ROW_ID: hasRowIds ? greatest(files.map((file) => file._FIRST_ROW_ID! + file._ROW_COUNT - 1n)) : null,
    _TOTAL_BUCKETS:
      totalBuckets > 0 && entries.every((entry) => entry._TOTAL_BUCKETS === totalBuckets) ? totalBuckets : null,
    _EXTRA_FILES: null,
  };
}

function least<T extends number | bigint>(values: readonly T[]): T {
  return values.reduce((best, value) => (value - best < 0 ? value : best));
}

function greatest<T extends number | bigint>(values: readonly T[]): T {
  return values.reduce((best, value) => (value - best > 0 ? value : best));
}

function partitionStats(entries: readonly ManifestEntry[], schema: TableSchema): StoredStats {
  const types = partitionFields(schema).map((field) => field.type);
  const partitions = entries.map((entry) => decodeBinaryRow(entry._PARTITION, types));
  const present = types.map((_, field) => partitions.map((row) => row[field]!).filter((value) => value !== null));
  const bounds = (side: 1 | -1): Buffer =>
    encodeBinaryRow(
      types.map((type, field) => extreme(type, present[field]!, side)),
      types,
    );
  return {
    _MIN_VALUES: bounds(-1),
    _MAX_VALUES: bounds(1),
    _NULL_COUNTS: present.map((values) => BigInt(entries.length - values.length)),
  };
}

/** The greatest value for side 1, the least for -1. */
function extreme(type: SqlType, values: readonly Value[], side: 1 | -1): Value {
  const column = columnOf(type, values);
  const compare = valueComparator(column, column);
  // Java puts -0.0 before 0.0.
  const isNegativeZero = (at: number): number => Number(Object.is(values[at], -0));
  let best = 0;
  for (let at = 1; at < values.length; at++) {
    if (side * (compare(at, best) || isNegativeZero(best) - isNegativeZero(at)) > 0) best = at;
  }
  return values[best] ?? null;
}
