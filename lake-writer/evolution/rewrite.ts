import { type DataFileMeta, entryIdentity } from '../../lake-reader/formats/manifest.ts';
import type { StoredField } from '../../lake-reader/formats/schema.ts';
import { isNormalFile } from '../../lake-reader/table/row-ranges.ts';
import type { TableState } from '../../lake-reader/table/warehouse.ts';
import { conflict } from '../commit/commit.ts';
import { describe } from '../compaction/compaction.ts';
import type { Staging } from '../staging.ts';
import { columnGroups, type GroupKind, isBlob } from './column-groups.ts';
import { lastWriteOf, rangeHolding, type TableRange } from './table-ranges.ts';
import { normalFieldsOf } from './tidy-plan.ts';

// What compacting and purging share. A copy keeps the sequence numbers of its values, by which labels are found and
// indexes are known to be current.

/**
 * Has backends copy the ranges' columns that lie in files of the given kinds, as the files of one range, the normal one
 * first. To `purge` leaves out the deleted rows, and leaves the ids to the commit.
 */
export async function copyRanges(
  staging: Staging,
  ranges: readonly TableRange[],
  kinds: readonly GroupKind[],
  purge: boolean,
): Promise<DataFileMeta[]> {
  const { table } = staging;
  const { schema } = table;
  const [{ bucket, firstRowId }] = ranges as [TableRange];
  const lastWrite = ({ id }: StoredField): number =>
    ranges.reduce((last, range) => Math.max(last, lastWriteOf(table, range, id)), 0);
  const held = normalFieldsOf(table, ranges);
  // A range needs a normal file even if all the columns of its own have been dropped.
  const normal = held.length > 0 ? held : columnGroups(schema)[0]!.fields;
  const kindOf = (field: StoredField): GroupKind =>
    normal.includes(field) ? 'normal' : isBlob(field) ? 'blob' : 'vector';
  const fields = schema.fields.filter(
    (field) => (normal.includes(field) || lastWrite(field) > 0) && kinds.includes(kindOf(field)),
  );
  const job = {
    table: describe(table),
    directories: bucket.directories,
    parts: ranges.map(({ file }) => (purge ? file : { ...file, deletions: null })),
    firstRowId: purge ? null : BigInt(firstRowId),
  };
  const files: DataFileMeta[] = [];
  for (const group of columnGroups(schema, fields, kindOf)) {
    const { written } = await staging.run({ kind: 'regroup', ...job, group });
    const sequences = sequencesOf(group.kind === 'normal' ? ranges : [], group.fields.map(lastWrite));
    files.push(...written.map((file) => ({ ...file, ...sequences })));
  }
  return files;
}

/** For a file whose columns were last written in these snapshots, and which replaces the normal files of `ranges`. */
function sequencesOf(ranges: readonly TableRange[], lastWrites: readonly number[]): Partial<DataFileMeta> {
  const all = BigInt64Array.from([
    ...lastWrites.filter((id) => id > 0).map(BigInt),
    ...ranges
      .flatMap(({ entries }) => entries.filter(({ _FILE }) => isNormalFile(_FILE._FILE_NAME)))
      .flatMap(({ _FILE }) => [_FILE._MIN_SEQUENCE_NUMBER, _FILE._MAX_SEQUENCE_NUMBER]),
  ]).sort();
  const [oldest, newest] = [all[0]!, all.at(-1)!];
  const ofColumns = lastWrites.map((id) => BigInt(id) || oldest);
  return {
    _MIN_SEQUENCE_NUMBER: oldest,
    _MAX_SEQUENCE_NUMBER: newest,
    ...(ofColumns.some((id) => id !== newest) && { _WRITE_COLS_SEQUENCES: ofColumns }),
  };
}

/** The range in `latest`, provided that it has the very same files. */
export function unchangedIn(latest: TableState, range: TableRange): TableRange {
  const filesOf = ({ firstRowId, entries }: TableRange): string => `${firstRowId} ${entries.map(entryIdentity)}`;
  const now = rangeHolding(latest, range);
  if (now && filesOf(now) === filesOf(range)) return now;
  throw conflict(latest.name, 'another writer changed the rows that were being rewritten');
}
