import { RowMask } from '../../core/columns/row-mask.ts';
import { columnsUsedBy, type Expr } from '../../core/expressions/expr.ts';
import { BATCH_BYTES } from '../../core/limits.ts';
import { emptyReadStats, type ReadStats } from '../../core/read-stats.ts';
import type { SearchSource } from '../search/request.ts';
import type { BucketView, ViewFile } from './bucket-view.ts';
import { DataFileReader, type Lake } from './data-file-reader.ts';
import { rangesOf } from './ranges.ts';
import { selectRows } from './rows.ts';

/** Consecutive rows of a source that are also consecutive in the bucket. */
export type Span = Readonly<{ firstRow: number; bucketRow: number }>;

/** Some rows of a bucket, and how to search them. */
export type BucketPart = Readonly<{
  /** Null where no row has a vector: the column is newer than the file, or the segment is empty. */
  source: SearchSource | null;
  rowCount: number;
  allowed: RowMask | null;
  spans: readonly Span[];
}>;

/** Between them the parts hold each row of the bucket that passes the filter, once. */
export type BucketParts = Readonly<{ parts: readonly BucketPart[]; vectorBytes: number }>;

export type PartsRequest = Readonly<{ column: string; useIndex: boolean; filter: Expr | null }>;

const MAX_STRETCH_ROWS = 65_536;

export async function divideBucket(
  lake: Lake,
  view: BucketView,
  { column, useIndex, filter }: PartsRequest,
): Promise<BucketParts> {
  const stats = emptyReadStats();
  const masks: (RowMask | null)[] = [];
  for (const source of view.files)
    masks.push(filter ? await filterFile(lake, view, source, filter, stats) : source.live);

  const parts: BucketPart[] = [];
  const uncovered = new Set(view.files.keys());
  const fieldId = view.table.fieldIdOf(column);
  for (const segment of useIndex ? view.segments.filter((each) => each.fieldId === fieldId) : []) {
    let rowCount = 0;
    const pieces = segment.files.map((at) => {
      const { file, firstRow } = view.files[at]!;
      uncovered.delete(at);
      rowCount += file.rowCount;
      return {
        mask: masks[at]!,
        start: 0,
        rowCount: file.rowCount,
        firstRow: rowCount - file.rowCount,
        bucketRow: firstRow,
      };
    });
    const allowed = joinMasks(pieces, rowCount);
    const source = { kind: 'index', path: segment.path, fileSize: segment.size, rowCount, allowed } as const;
    parts.push({ source: segment.vectorCount > 0 ? source : null, rowCount, allowed, spans: pieces });
  }

  for (const at of uncovered) {
    const { file, firstRow } = view.files[at]!;
    const mask = masks[at] ?? null;
    if (mask?.count === 0) continue;
    const vectors = (await DataFileReader.open(lake, view.table, file)).column(column);
    if (!vectors)
      parts.push({
        source: null,
        rowCount: file.rowCount,
        allowed: mask,
        spans: [{ firstRow: 0, bucketRow: firstRow }],
      });
    for (const { firstRow: start, rowCount, bytes } of (await vectors?.stretches(BATCH_BYTES / 2, MAX_STRETCH_ROWS)) ??
      []) {
      const allowed = joinMasks([{ mask, start, rowCount, firstRow: 0 }], rowCount);
      if (allowed?.count !== 0) stats.vectorBytesRead += bytes;
      const load = () => vectors!.read(start, start + rowCount, undefined, false);
      const source = { kind: 'vectors', key: `${file.path}\0${fieldId}\0${start}`, load, rowCount, allowed } as const;
      parts.push({ source, rowCount, allowed, spans: [{ firstRow: 0, bucketRow: firstRow + start }] });
    }
  }
  return { parts: parts.filter((part) => part.allowed?.count !== 0), vectorBytes: stats.vectorBytesRead };
}

async function filterFile(
  lake: Lake,
  view: BucketView,
  source: ViewFile,
  filter: Expr,
  stats: ReadStats,
): Promise<RowMask> {
  const reader = await DataFileReader.open(lake, view.table, source.file);
  const mask = RowMask.none(source.file.rowCount);
  const types = [...columnsUsedBy([filter])].map((name) => view.table.typeOf(name));
  for (const range of rangesOf(source.file, types)) {
    const rows = await selectRows(reader, source, range, filter, stats);
    if (rows instanceof Int32Array) for (let at = 0; at < rows.length; at++) mask.add(rows[at]!);
    else for (let row = rows.start; row < rows.end; row++) mask.add(row);
  }
  return mask;
}

/** `rowCount` rows of a file's mask from `start`, to be placed at `firstRow`. */
type Piece = Readonly<{ mask: RowMask | null; start: number; rowCount: number; firstRow: number }>;

/** Null if every row is allowed. */
function joinMasks(pieces: readonly Piece[], length: number): RowMask | null {
  if (pieces.length === 1 && pieces[0]!.mask?.length === length)
    return pieces[0]!.mask.count < length ? pieces[0]!.mask : null;
  const joined = RowMask.all(length);
  for (const { mask, start, rowCount, firstRow } of pieces) {
    for (let row = 0; mask !== null && row < rowCount; row++) if (!mask.has(start + row)) joined.delete(firstRow + row);
  }
  return joined.count < length ? joined : null;
}
