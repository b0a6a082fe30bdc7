import { firstWhere } from '../../core/binary-search.ts';
import type { Column } from '../../core/columns/column.ts';
import { concatColumns, takeColumn } from '../../core/columns/select.ts';
import { allPositions } from '../../core/expressions/kernel.ts';
import type { RowSelection } from '../scan/ranges.ts';
import type { DataFile } from '../table/scan-unit.ts';

/** The rows of a file that stand for merged rows. Their keys are as stored, and their other columns come from here. */
export type Overlay = Readonly<{
  /** Names the merge in caches, since the file's path no longer names these values. */
  key: string;
  /** Ascending positions in the file, and the row of the merged columns that each takes. */
  rows: Int32Array;
  sources: Int32Array;
  merged(name: string): Promise<Column>;
  /** What it holds in memory, beside the merged columns. */
  bytes: number;
}>;

export type OverlaidFile = DataFile & Readonly<{ overlay?: Overlay }>;

/** Names the values that a file's rows have, in caches. With `members`, only those that these files of a range give. */
export function contentKey(file: OverlaidFile, members: readonly DataFile[] | undefined = file.members): string {
  const { path, overlay, tracking, rowCount } = file;
  if (!tracking) return overlay ? `${path}\0${overlay.key}` : path;
  const files = (members ?? [file]).map((each) => `${each.path}\0${each.tracking!.firstRowId}`);
  return `${members?.length === 0 ? path : files.join('\0')}\0${tracking.firstRowId}+${rowCount}`;
}

/** Puts merged values in the place of the `stored` ones of the selected rows. */
export async function overlaid(
  overlay: Overlay,
  name: string,
  stored: Column,
  selected: RowSelection,
): Promise<Column> {
  const { rows } = overlay;
  const rowAt = (at: number): number => (selected instanceof Int32Array ? selected[at]! : selected.start + at);
  const picks = allPositions(stored.length);
  const sources: number[] = [];
  let next = firstWhere(0, rows.length, (each) => rows[each]! >= rowAt(0));
  for (let at = 0; at < picks.length && next < rows.length; at++) {
    const row = rowAt(at);
    while (rows[next]! < row) next++;
    if (rows[next] === row) picks[at] = stored.length + sources.push(overlay.sources[next]!) - 1;
  }
  if (sources.length === 0) return stored;
  const merged = takeColumn(await overlay.merged(name), Int32Array.from(sources));
  return takeColumn(concatColumns([stored, merged]), picks);
}
