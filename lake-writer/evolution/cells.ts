import type { ManifestEntry } from '../../lake-reader/formats/manifest.ts';
import type { StoredField } from '../../lake-reader/formats/schema.ts';
import { fieldsOf, holdersOf } from '../../lake-reader/table/column-pieces.ts';
import { isNormalFile, isVectorFile } from '../../lake-reader/table/row-ranges.ts';
import { type Member, rowsIn } from '../../lake-reader/table/scan-unit.ts';
import type { TableState } from '../../lake-reader/table/warehouse.ts';
import { type ColumnGroup, columnGroups, type GroupKind, groupKindOf } from './column-groups.ts';
import { entryOf, lastWriteOf, requireWithin, type TableRange } from './table-ranges.ts';

// Which files an update writes. Among normal files the newest wins in every engine. Among vector files Java prefers the
// oldest schema, and any normal file to all of them, so a vector file that is superseded has to leave the table.

/** Rows `start` to `end` of a range in one column group: what one job writes. */
export type Cell = Readonly<{
  group: ColumnGroup;
  start: number;
  end: number;
  replaces: readonly ManifestEntry[];
  /** Written even if none of its rows changes, since a column's files must cover their range. */
  required: boolean;
  /** What the new files' entries take over from the old ones. */
  inherited: Partial<ManifestEntry['_FILE']>;
}>;

/** For each column group that updating `fields` writes in the range, its cells in order. */
export function cellsOf(table: TableState, range: TableRange, fields: readonly StoredField[]): Cell[][] {
  const kindOf = (field: StoredField): GroupKind => {
    const kind = groupKindOf(table.schema, field);
    const isInNormalFile = holdersOf(table, range.file, field.id).some(({ path }) => isNormalFile(path));
    return kind === 'vector' && isInNormalFile ? 'normal' : kind;
  };
  const groups = columnGroups(table.schema, fields, kindOf);
  const cells = groups
    .filter((group) => group.kind !== 'vector')
    .map((group): Cell[] => [{ group, start: 0, end: range.rowCount, replaces: [], required: true, inherited: {} }]);

  const vectors = new Set(groups.flatMap((group) => (group.kind === 'vector' ? group.fields : [])));
  const replaced = new Set<Member>();
  // The loop also reaches the columns that share a replaced file, which are copied to files of their own.
  for (const field of vectors) {
    const holders = holdersOf(table, range.file, field.id).filter(({ path }) => isVectorFile(path));
    requireWithin(table, range, holders);
    const group = { kind: 'vector', fields: [field] } as const;
    const tiles = tilesOf(range, field, holders);
    if (tiles) {
      cells.push(
        tiles.map((tile) => ({
          ...{ group, start: tile.start, end: tile.start + tile.rowCount, required: false },
          replaces: [entryOf(range, tile)],
          // Java reads a column's vector files as one only if they name the same schema.
          inherited: { _SCHEMA_ID: BigInt(tile.schemaId) },
        })),
      );
      continue;
    }
    const replaces = holders.filter((holder) => !replaced.has(holder)).map((holder) => entryOf(range, holder));
    for (const holder of holders) {
      replaced.add(holder);
      const ids = fieldsOf(table, holder).map(({ id }) => id);
      for (const other of table.schema.fields)
        if (ids.includes(other.id) && kindOf(other) === 'vector') vectors.add(other);
    }
    const sequence = BigInt(lastWriteOf(table, range, field.id));
    const inherited = fields.includes(field) ? {} : { _MIN_SEQUENCE_NUMBER: sequence, _MAX_SEQUENCE_NUMBER: sequence };
    cells.push([{ group, start: 0, end: range.rowCount, replaces, required: true, inherited }]);
  }
  return cells;
}

/** The files in order, if they hold this vector column alone and each could be replaced without the others. */
function tilesOf(range: TableRange, field: StoredField, holders: readonly Member[]): Member[] | null {
  const tiles = holders.toSorted((a, b) => a.start - b.start);
  const fits = (tile: Member, at: number): boolean =>
    tile.start === (at === 0 ? 0 : tiles[at - 1]!.start + tiles[at - 1]!.rowCount) &&
    tile.schemaId === tiles[0]!.schemaId &&
    tile.path.endsWith('.vector.parquet') &&
    tile.columns?.join() === field.name;
  return rowsIn(tiles) === range.rowCount && tiles.every(fits) ? tiles : null;
}
