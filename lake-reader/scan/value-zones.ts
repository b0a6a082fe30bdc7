import type { ColumnId } from '../../core/columns/batch.ts';
import { layoutOf } from '../../core/columns/column.ts';
import { decoding } from '../../core/errors.ts';
import { BYTES, type SqlType, type Value } from '../../core/types.ts';
import { decodeBinaryRow } from '../formats/binary-row.ts';
import { BLOB, fieldsNamed, sqlTypeOf } from '../formats/schema.ts';
import { type Zone, type ZoneMap, zoneMapOf } from '../parquet/zones.ts';
import { type Piece, piecesOf, writtenFields } from '../table/column-pieces.ts';
import type { DataFile, TableDescription } from '../table/scan-unit.ts';
import { conversionOf, UNCHANGED } from './type-changes.ts';

/** What a file's manifest entry says of a column, by its current name. Null if it says nothing that holds today. */
export function valueZones(table: TableDescription, file: DataFile, name: ColumnId): ZoneMap | null {
  const { schema, fileSchemas } = table;
  const { stats, rowCount } = file;
  const field = schema.fields.find((each) => each.name === name);
  const written = fileSchemas.find(({ id }) => id === file.schemaId);
  const type = field && sqlTypeOf(field.type);
  if (!type || type === BLOB || !isScalar(type)) return null;
  if (file.members) {
    const pieces = piecesOf(table, file, field.id);
    return joinZones(
      type,
      pieces,
      pieces.map(({ member }) => member && valueZones(table, member, name)),
    );
  }
  if (!stats || !written) return null;
  const zone = (min: Value, max: Value, nullCount: number | null): ZoneMap =>
    zoneMapOf(type, [{ firstRow: 0, rowCount, min, max, nullCount }]);
  const older = written.fields.find(({ id }) => id === field.id);
  if (!older) return zone(null, null, rowCount);

  const covered = stats.columns ? fieldsNamed(written, stats.columns) : writtenFields(written, null);
  const position = covered.indexOf(older);
  if (position < 0 || covered.length !== stats.nullCounts.length) return null;
  if (conversionOf(older.type, field.type) !== UNCHANGED) return null;
  // A string's bound may be cut short and raised, so it stays bytes. The slots of other columns are read as anything.
  const types = covered.map((_, at) => (at !== position ? SKIPPED : type.kind === 'string' ? BYTES : type));
  const [min, max] = decoding(`The manifest entry of ${file.path}`, () =>
    [stats.min, stats.max].map((row) => decodeBinaryRow(Buffer.from(row, 'base64'), types)[position]!),
  );
  const overflows = (bound: Value): boolean =>
    type.kind === 'timestamp' && bound !== null && BigInt.asIntN(64, bound as bigint) !== bound;
  return overflows(min!) || overflows(max!) ? null : zone(min!, max!, stats.nullCounts[position]!);
}

/** The zones of a column of a row range, from those of each piece's file. */
export function joinZones(type: SqlType, pieces: readonly Piece[], maps: readonly (ZoneMap | null)[]): ZoneMap {
  const zones = pieces.flatMap(({ start, end, member }, at): Zone[] => {
    const stored = maps[at]?.zones;
    if (!stored)
      return [{ firstRow: start, rowCount: end - start, min: null, max: null, nullCount: member ? null : end - start }];
    return stored.flatMap((zone) => {
      const firstRow = Math.max(start, member!.start + zone.firstRow);
      const rowCount = Math.min(end, member!.start + zone.firstRow + zone.rowCount) - firstRow;
      // Of a part of a zone, only "none" and "all" still hold.
      const nullCount = zone.nullCount === zone.rowCount ? rowCount : zone.nullCount === 0 ? 0 : null;
      return rowCount > 0 ? { ...zone, firstRow, rowCount, nullCount } : [];
    });
  });
  return zoneMapOf(type, zones);
}

const SKIPPED: SqlType = { kind: 'tinyint' };

function isScalar(type: SqlType): boolean {
  return layoutOf(type) === 'fixed' || layoutOf(type) === 'bytes';
}
