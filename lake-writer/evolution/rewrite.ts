import { type DataFileMeta, entryIdentity } from '../../lake-reader/formats/manifest.ts';
import { isNormalFile } from '../../lake-reader/table/row-ranges.ts';
import type { DataFile } from '../../lake-reader/table/scan-unit.ts';
import type { TableState } from '../../lake-reader/table/warehouse.ts';
import { conflict } from '../commit/commit.ts';
import { describe } from '../compaction/compaction.ts';
import type { Staging } from '../staging.ts';
import { type ColumnGroup, columnGroups } from './column-groups.ts';
import { lastWriteOf, rangeHolding, type TableRange } from './table-ranges.ts';
import { normalFieldsOf } from './tidy-plan.ts';

// What compacting and purging share. A copy keeps the sequence numbers of its values, by which labels are found and
// indexes are known to be current.

/** Has a backend copy a group's columns of `parts`, which lie in the bucket of `range`. */
export async function copyGroup(
  staging: Staging,
  { bucket: { directories } }: TableRange,
  group: ColumnGroup,
  parts: readonly DataFile[],
  firstRowId: number | null,
  sequence: number,
): Promise<DataFileMeta[]> {
  const job = { table: describe(staging.table), directories, group, parts };
  const { written } = await staging.run({
    kind: 'regroup',
    ...job,
    firstRowId: firstRowId === null ? null : BigInt(firstRowId),
  });
  return written.map((file) => ({
    ...file,
    _MIN_SEQUENCE_NUMBER: BigInt(sequence),
    _MAX_SEQUENCE_NUMBER: BigInt(sequence),
  }));
}

/** One file for all the normal files of the ranges. To `purge` it leaves out the deleted rows, and the ids to the commit. */
export async function copyNormalFiles(
  staging: Staging,
  ranges: readonly TableRange[],
  purge: boolean,
): Promise<DataFileMeta[]> {
  const { table } = staging;
  const held = normalFieldsOf(table, ranges);
  const fields = held.length > 0 ? held : columnGroups(table.schema)[0]!.fields;
  const inputs = ranges.flatMap(({ entries }) =>
    entries.map(({ _FILE }) => _FILE).filter((file) => isNormalFile(file._FILE_NAME)),
  );
  const oldest = inputs.reduce(
    (least, file) => Math.min(least, Number(file._MIN_SEQUENCE_NUMBER)),
    Number.POSITIVE_INFINITY,
  );
  const newest = inputs.reduce((most, file) => Math.max(most, Number(file._MAX_SEQUENCE_NUMBER)), 0);
  const sequences = fields.map(({ id }) =>
    ranges.reduce((last, range) => Math.max(last, lastWriteOf(table, range, id)), oldest),
  );
  const parts = ranges.map(({ file }) => (purge ? file : { ...file, deletions: null }));
  const [first] = ranges as [TableRange];
  const files = await copyGroup(
    staging,
    first,
    { kind: 'normal', fields },
    parts,
    purge ? null : first.firstRowId,
    newest,
  );
  return files.map((file) => ({
    ...file,
    _MIN_SEQUENCE_NUMBER: BigInt(oldest),
    ...(sequences.some((sequence) => sequence !== newest) && { _WRITE_COLS_SEQUENCES: sequences.map(BigInt) }),
  }));
}

/** The range in `latest`, provided that it has the very same files. */
export function unchangedIn(latest: TableState, range: TableRange): TableRange {
  const filesOf = ({ firstRowId, entries }: TableRange): string => `${firstRowId} ${entries.map(entryIdentity)}`;
  const now = rangeHolding(latest, range);
  if (now && filesOf(now) === filesOf(range)) return now;
  throw conflict(latest.name, 'another writer changed the rows that were being rewritten');
}
