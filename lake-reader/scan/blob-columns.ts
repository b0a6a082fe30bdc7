import { type Column, nullColumn } from '../../core/columns/column.ts';
import { concatColumns, takeColumn } from '../../core/columns/select.ts';
import { damagedFile } from '../../core/errors.ts';
import { allPositions } from '../../core/expressions/kernel.ts';
import { BYTES } from '../../core/types.ts';
import { readBlobs } from '../blobs/blob-contents.ts';
import { BlobFile } from '../blobs/blob-file.ts';
import { holdersOf } from '../table/column-pieces.ts';
import { unsupportedFeature } from '../table/options.ts';
import { isBlobFile } from '../table/row-ranges.ts';
import type { DataFile } from '../table/scan-unit.ts';
import type { Lake } from './data-file-reader.ts';
import { countOf, type RowSelection } from './ranges.ts';
import type { FileColumns } from './stored-file.ts';
import type { BlobUse, TableColumns } from './table-columns.ts';

export type BlobHome = Readonly<{ lake: Lake; table: TableColumns; file: DataFile; columns: FileColumns }>;

/** The blobs of some rows, or their descriptors. They lie in blob files, or wherever a stored descriptor says. */
export async function readBlobColumn(home: BlobHome, use: BlobUse, selected: RowSelection): Promise<Column> {
  const { lake, table, file, columns } = home;
  const holders = file.members ? holdersOf(table, file, table.fieldIdOf(use.column)) : [];
  if (!holders.some(({ path }) => isBlobFile(path))) {
    const descriptors = await columns.read(use.column, selected);
    return use.asDescriptor ? descriptors : readBlobs(lake.storage, descriptors);
  }
  const rowAt = (at: number): number => (selected instanceof Int32Array ? selected[at]! : selected.start + at);
  // The first part is the NULL of the rows that no file has.
  const parts = [nullColumn(BYTES, 1)];
  const picks = new Int32Array(countOf(selected));
  let [open, found] = [allPositions(picks.length), 1];
  for (const { path, size, start, rowCount } of holders.filter((each) => isBlobFile(each.path))) {
    const inFile = open.filter((at) => rowAt(at) >= start && rowAt(at) < start + rowCount);
    if (inFile.length === 0) continue;
    if (!path.endsWith('.blob')) throw unsupportedFeature(table.name, 'VIDEO data files');
    const blobs = await BlobFile.open({ ...lake, path, size });
    if (blobs.rowCount !== rowCount) throw damagedFile(path, `it has ${blobs.rowCount} rows instead of ${rowCount}`);
    // An update leaves a placeholder for each row that it did not change.
    const given = inFile.filter((at) => !blobs.isPlaceholder(rowAt(at) - start));
    const rows = given.map((at) => rowAt(at) - start);
    const part = use.asDescriptor ? blobs.descriptors(rows) : await blobs.contents(rows);
    if (rows.length === picks.length) return part;
    parts.push(part);
    for (const at of given) picks[at] = found++;
    open = open.filter((at) => picks[at] === 0);
  }
  return takeColumn(concatColumns(parts), picks);
}
