import { columnsUsedBy, type Expr } from '../../core/expressions/expr.ts';
import { BLOB } from '../../lake-reader/formats/schema.ts';
import { namesRowsOnly, rowsNamed } from '../../lake-reader/scan/key-filter.ts';
import { rangesThatMayMatch } from '../../lake-reader/scan/statistics.ts';
import { ROW_ID } from '../../lake-reader/scan/versions.ts';
import type { DataFile } from '../../lake-reader/table/scan-unit.ts';
import type { Fragment } from '../../optimizer/fragment.ts';
import type { TableInfo } from '../../optimizer/plan.ts';
import type { PlacedUnit } from './placed-table.ts';

// What the frontend can tell from row ids alone, since the manifests say where each one lies.

/** The units that hold an id which the filter allows. */
export function withAllowedIds(units: readonly PlacedUnit[], filter: Expr): readonly PlacedUnit[] {
  if (!columnsUsedBy([filter]).has(ROW_ID.name)) return units;
  const mayMatch = (file: DataFile): boolean =>
    rangesThatMayMatch(filter, { start: 0, end: file.rowCount }, (name) =>
      name === ROW_ID.name ? firstRowIdOf(file) : null,
    ).length > 0;
  return units.filter(({ unit }) => unit.files.some(mayMatch));
}

/** Turns a scan for listed row ids into a read of their addresses, which is one task and carries no list of literals. */
export function asTake(fragment: Fragment, table: TableInfo, units: readonly PlacedUnit[]): Fragment {
  const { source, filter, columns, scoring } = fragment;
  if (source.kind !== 'scan' || scoring || !filter || !namesRowsOnly(filter)) return fragment;
  // Only a scan knows how many blobs make a batch.
  if (table.columns.some(({ name, type }) => type === BLOB && columns.includes(name))) return fragment;
  const addresses: number[] = [];
  for (const { unit, ref } of units) {
    let { firstRow } = ref;
    for (const file of unit.files) {
      const firstRowId = firstRowIdOf(file);
      const rows = firstRowId === null ? null : rowsNamed(filter, firstRowId, { start: 0, end: file.rowCount });
      if (!rows) return fragment;
      for (const row of rows) addresses.push(firstRow + row);
      firstRow += file.rowCount;
    }
  }
  const take = { kind: 'fetch', addresses: Float64Array.from(addresses), isTake: true } as const;
  return { ...fragment, filter: null, source: take };
}

function firstRowIdOf({ tracking }: DataFile): number | null {
  return tracking?.firstRowId ?? null;
}
