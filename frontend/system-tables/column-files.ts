import { mapConcurrently } from '../../core/concurrency.ts';
import { BIGINT, INT, type SqlType, STRING } from '../../core/types.ts';
import { ReadCache } from '../../lake-reader/cache.ts';
import { BLOB, type StoredField, sqlTypeOf } from '../../lake-reader/formats/schema.ts';
import { ParquetFile } from '../../lake-reader/parquet/parquet-file.ts';
import { type Bucket, scanUnitOf } from '../../lake-reader/table/buckets.ts';
import {
  columnSequence,
  fieldsOf,
  holdersOf,
  type Piece,
  piecesAmong,
  piecesOf,
} from '../../lake-reader/table/column-pieces.ts';
import { indexesOf } from '../../lake-reader/table/global-indexes.ts';
import { tablePath } from '../../lake-reader/table/layout.ts';
import { currentSpans } from '../../lake-reader/table/query-units.ts';
import type { DataFile, Member } from '../../lake-reader/table/scan-unit.ts';
import type { TableState, Warehouse } from '../../lake-reader/table/warehouse.ts';
import { labelsBySnapshot } from '../../lake-writer/commit/ledger.ts';
import { partitionRowText } from './files.ts';
import { listingOf, type SystemTable } from './listing.ts';

/** Rows of one column that one file gives. `indexed` are the parts of them that index files serve. */
type ColumnFile = Readonly<{
  field: StoredField;
  bucket: Bucket;
  member: Member;
  firstRowId: number | null;
  rowCount: number;
  indexed: readonly Readonly<{ path: string; rowCount: number }>[];
}>;

const LABELS: SqlType = { kind: 'map', key: STRING, value: STRING };
const FOOTERS_AT_ONCE = 32;

/** A row for each column and each file that gives some of its current values. */
export const COLUMN_FILES: SystemTable = async (table, warehouse) => {
  const { schema } = table;
  const files = table.buckets
    .flatMap((bucket) => columnFilesOf(table, bucket))
    .sort((a, b) => schema.fields.indexOf(a.field) - schema.fields.indexOf(b.field));
  const [labels, bytesOf] = await Promise.all([labelsBySnapshot(warehouse, table), sizer(warehouse, table, files)]);
  const snapshotOf = ({ member, field }: ColumnFile): number | undefined =>
    member.tracking && columnSequence(table, member, field.id);
  const indexOf = ({ field, indexed }: ColumnFile) =>
    indexed.length > 0 ? indexesOf(table).find((index) => index.field === field) : undefined;
  const shown = (path: string): string =>
    path.startsWith(table.path) ? tablePath(table.database, table.table) + path.slice(table.path.length) : path;
  return listingOf(files, {
    column_name: [STRING, ({ field }) => field.name],
    partition: [STRING, ({ bucket }) => partitionRowText(schema, bucket.ref)],
    bucket: [INT, ({ bucket }) => bucket.ref._BUCKET],
    file_path: [STRING, ({ member }) => shown(member.path)],
    file_format: [STRING, ({ member }) => member.path.split('.').at(-1)],
    first_row_id: [BIGINT, ({ firstRowId }) => firstRowId],
    last_row_id: [BIGINT, ({ firstRowId, rowCount }) => (firstRowId === null ? null : firstRowId + rowCount - 1)],
    record_count: [BIGINT, ({ rowCount }) => rowCount],
    size_in_bytes: [BIGINT, bytesOf],
    file_size_in_bytes: [BIGINT, ({ member }) => member.size],
    snapshot_id: [BIGINT, snapshotOf],
    labels: [LABELS, (file) => Object.entries(labels.get(snapshotOf(file) ?? 0) ?? {})],
    index_type: [STRING, (file) => indexOf(file)?.type],
    index_metric: [STRING, (file) => indexOf(file)?.metric],
    index_files: [{ kind: 'array', element: STRING }, ({ indexed }) => indexed.map(({ path }) => shown(path))],
    indexed_rows: [BIGINT, ({ indexed }) => indexed.reduce((sum, { rowCount }) => sum + rowCount, 0)],
  });
};

function columnFilesOf(table: TableState, bucket: Bucket): ColumnFile[] {
  const { files, segments } = scanUnitOf(table.name, table.schema, bucket);
  return files.flatMap((file, at) => {
    const range = file.members ? file : { ...file, members: [{ ...file, start: 0, columns: null }] };
    const firstRowId = file.tracking?.firstRowId ?? null;
    return table.schema.fields.flatMap((field) => {
      const index = table.globalIndexes.find((each) => each.field === field);
      const spans = index
        ? currentSpans(table, bucket, range, index).map(({ start, end, shard }) => ({ start, end, path: shard.path }))
        : segments
            .filter((segment) => segment.fieldId === field.id && segment.files.includes(at))
            .map(({ path }) => ({ start: 0, end: file.rowCount, path }));
      return usedPieces(table, range, field).map(({ start, end, member }) => ({
        field,
        bucket,
        member: member!,
        firstRowId: firstRowId === null ? null : firstRowId + start,
        rowCount: end - start,
        indexed: spans
          .map((span) => ({ path: span.path, rowCount: Math.min(end, span.end) - Math.max(start, span.start) }))
          .filter(({ rowCount }) => rowCount > 0),
      }));
    });
  });
}

/** An older blob file still gives the rows for which a newer one has placeholders. */
function usedPieces(table: TableState, range: DataFile, field: StoredField): Piece[] {
  const pieces =
    sqlTypeOf(field.type) === BLOB
      ? holdersOf(table, range, field.id).flatMap((holder) => piecesAmong([holder], 0, range.rowCount))
      : piecesOf(table, range, field.id);
  return pieces.filter(({ member }) => member);
}

/** What the rows of a column take in their file. Null where a file that is not Parquet has other columns too. */
async function sizer(
  { storage }: Warehouse,
  table: TableState,
  files: readonly ColumnFile[],
): Promise<(file: ColumnFile) => number | null> {
  const shared = files.filter(({ member }) => fieldsOf(table, member).length > 1 && member.path.endsWith('.parquet'));
  const cache = new ReadCache(0);
  const members = new Map(shared.map(({ member }) => [member.path, member]));
  const sizes = new Map(
    await mapConcurrently([...members.values()], FOOTERS_AT_ONCE, async (member) => {
      const footer = await ParquetFile.open({ storage, cache, path: member.path, size: member.size });
      const byField = fieldsOf(table, member).map(({ id, name }) => [id, footer.storedBytes(name)] as const);
      return [member.path, new Map(byField)] as const;
    }),
  );
  return ({ member, field, rowCount }) => {
    const bytes = fieldsOf(table, member).length === 1 ? member.size : sizes.get(member.path)?.get(field.id);
    return bytes === undefined ? null : Math.round((bytes * rowCount) / member.rowCount);
  };
}
