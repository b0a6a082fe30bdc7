import { BATCH_BYTES, KiB } from '../../core/limits.ts';
import type { SqlType } from '../../core/types.ts';
import { BLOB } from '../formats/schema.ts';
import { blobBytesPerRow } from '../table/column-pieces.ts';
import type { DataFile } from '../table/scan-unit.ts';

/** Rows `start` to `end` of a file. */
export type FileRange = Readonly<{ start: number; end: number }>;

/** Consecutive rows of a file, or ascending positions in it. */
export type RowSelection = FileRange | Int32Array;

export function countOf(rows: RowSelection): number {
  return rows instanceof Int32Array ? rows.length : rows.end - rows.start;
}

/** The same rows, counted from `first`. */
export function countedFrom<Rows extends RowSelection>(first: number, rows: Rows): Rows {
  const all: RowSelection = rows;
  if (first === 0) return rows;
  return (
    all instanceof Int32Array ? all.map((row) => row - first) : { start: all.start - first, end: all.end - first }
  ) as Rows;
}

const MAX_RANGE_ROWS = 65_536;
/** What a blob that lies outside the table is taken to hold. */
const OUTSIDE_BLOB_BYTES = 256 * KiB;

/** Cuts a file into ranges whose given columns make a batch of about `BATCH_BYTES`. */
export function rangesOf(
  file: Pick<DataFile, 'size' | 'rowCount' | 'members'>,
  types: readonly SqlType[],
): FileRange[] {
  const vectorBytes = types.reduce((sum, type) => sum + 4 * ((type.kind === 'array' && type.dimension) || 0), 0);
  // The types do not tell how wide strings and lists are, but the file's size bounds them, short of compression.
  const variable = types.some((type) => ['string', 'bytes', 'array', 'map', 'row'].includes(type.kind));
  const blobBytes = types.filter((type) => type === BLOB).length * (blobBytesPerRow(file) || OUTSIDE_BLOB_BYTES);
  const rowBytes = Math.max(vectorBytes, variable ? file.size / file.rowCount : 0) + blobBytes;
  const step = Math.min(MAX_RANGE_ROWS, Math.ceil(BATCH_BYTES / rowBytes));
  return Array.from({ length: Math.ceil(file.rowCount / step) }, (_, at) => ({
    start: at * step,
    end: Math.min((at + 1) * step, file.rowCount),
  }));
}

/** The same rows as ranges that ascend and lie apart. It sorts its argument. */
export function uniteRanges(ranges: FileRange[]): FileRange[] {
  const united: FileRange[] = [];
  for (const range of ranges.sort((a, b) => a.start - b.start)) {
    const last = united.at(-1);
    if (!last || last.end < range.start) united.push(range);
    else united[united.length - 1] = { start: last.start, end: Math.max(last.end, range.end) };
  }
  return united;
}

/** The rows that two lists of ascending ranges share. */
export function intersectRanges(left: readonly FileRange[], right: readonly FileRange[]): FileRange[] {
  const shared: FileRange[] = [];
  for (let a = 0, b = 0; a < left.length && b < right.length; ) {
    const start = Math.max(left[a]!.start, right[b]!.start);
    const end = Math.min(left[a]!.end, right[b]!.end);
    if (start < end) shared.push({ start, end });
    if (left[a]!.end === end) a++;
    else b++;
  }
  return shared;
}
