import { type Column, fixedColumn } from '../../core/columns/column.ts';
import { BIGINT, BYTES, type Field } from '../../core/types.ts';
import type { TableSchema } from '../formats/schema.ts';
import { tracksRows } from '../table/options.ts';
import type { Tracking } from '../table/scan-unit.ts';
import { countOf, type RowSelection } from './ranges.ts';
import { type FileSource, readSelection } from './stored-file.ts';
import { blobColumns, DESCRIPTOR_SUFFIX } from './table-columns.ts';
import { ROW_ID, SEQUENCE_NUMBER } from './versions.ts';

/** The columns that can be named, but that `*` leaves out. */
export function hiddenColumns(schema: TableSchema): Field[] {
  const descriptors = blobColumns(schema).map((name) => ({ name: name + DESCRIPTOR_SUFFIX, type: BYTES }));
  return [...(tracksRows(schema) ? [ROW_ID, SEQUENCE_NUMBER] : []), ...descriptors];
}

/** `_ROW_ID` or `_SEQUENCE_NUMBER`. A rewritten file stores them, and otherwise its manifest entry gives them. */
export async function readTracking(
  { firstRowId, sequence }: Tracking,
  name: string,
  rows: RowSelection,
  open: () => Promise<Readonly<{ source: FileSource; rows: RowSelection }>>,
): Promise<Column> {
  if (name === ROW_ID.name && firstRowId !== null) return rowIds(firstRowId, rows);
  const file = await open();
  const column = file.source.column(name, BIGINT);
  const stored = column && (await readSelection(column, file.rows));
  const values = new BigInt64Array(countOf(rows));
  if (name === ROW_ID.name) return stored ?? fixedColumn(BIGINT, values, new Uint8Array(values.length).fill(1));
  values.fill(BigInt(sequence));
  for (let at = 0; at < (stored?.length ?? 0); at++)
    if (!stored!.nulls?.[at]) values[at] = stored!.values[at] as bigint;
  return fixedColumn(BIGINT, values);
}

function rowIds(firstRowId: number, rows: RowSelection): Column {
  const ids = new BigInt64Array(countOf(rows));
  // By halves, so that no BigInt is made for each row.
  const halves = new Uint32Array(ids.buffer);
  for (let at = 0; at < ids.length; at++) {
    const id = firstRowId + (rows instanceof Int32Array ? rows[at]! : rows.start + at);
    halves[2 * at] = id;
    halves[2 * at + 1] = id / 2 ** 32;
  }
  return fixedColumn(BIGINT, ids);
}
