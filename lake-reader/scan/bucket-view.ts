import { RowMask } from '../../core/columns/row-mask.ts';
import { decoding } from '../../core/errors.ts';
import { decodeDeletionVector } from '../formats/deletion-vector.ts';
import type { DataFile, ScanUnit, Segment } from '../table/scan-unit.ts';
import type { Lake } from './data-file-reader.ts';
import { KeyMerge } from './key-merge.ts';
import type { TableColumns } from './table-columns.ts';

export type ViewFile = Readonly<{
  file: DataFile;
  /** The rows of the files before it in the bucket. */
  firstRow: number;
  /** The rows that the table holds; null if that is all of them. */
  live: RowMask | null;
}>;

/** What a bucket holds once deletions and level 0 are applied. Scans and searches both read it, so they cannot disagree. */
export type BucketView = Readonly<{
  /** Names this table schema and file set in caches. */
  key: string;
  table: TableColumns;
  files: readonly ViewFile[];
  segments: readonly Segment[];
}>;

export async function resolveBucketView(
  lake: Lake,
  key: string,
  table: TableColumns,
  unit: ScanUnit,
): Promise<BucketView> {
  const masked = unit.files.map((file) => ({ file, live: RowMask.all(file.rowCount) }));
  // A bucket's deletion vectors share a file, so it is read once.
  for (const path of new Set(unit.files.flatMap((file) => file.deletions?.path ?? []))) {
    const bytes = await lake.storage.read(path);
    for (const { file, live } of masked) {
      if (file.deletions?.path !== path) continue;
      const block = bytes.subarray(file.deletions.offset);
      for (const row of decoding(path, () => decodeDeletionVector(block, file.rowCount))) live.delete(row);
    }
  }
  if (table.schema.primaryKeys.length > 0) await new KeyMerge(lake, table).apply(masked);

  let firstRow = 0;
  const files = masked.map(({ file, live }) => {
    firstRow += file.rowCount;
    return { file, firstRow: firstRow - file.rowCount, live: live.count < file.rowCount ? live : null };
  });
  return { key, table, files, segments: unit.segments };
}

/** Roughly what a file's entry occupies, beside its mask. */
const FILE_ENTRY_BYTES = 600;

export function viewBytes(view: BucketView): number {
  return view.files.reduce((sum, { live }) => sum + FILE_ENTRY_BYTES + (live?.words.byteLength ?? 0), 0);
}
