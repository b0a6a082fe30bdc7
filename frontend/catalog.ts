import { BLOB, sqlTypeOf, storedTypeName } from '../lake-reader/formats/schema.ts';
import { hiddenColumns } from '../lake-reader/scan/row-tracking.ts';
import { blobColumns } from '../lake-reader/scan/table-columns.ts';
import { indexesOf } from '../lake-reader/table/global-indexes.ts';
import { rowsIn } from '../lake-reader/table/scan-unit.ts';
import type { TableState } from '../lake-reader/table/warehouse.ts';
import type { TableInfo } from '../optimizer/plan.ts';
import { qualify } from './catalogs/names.ts';
import type { Warehouses } from './catalogs/warehouses.ts';
import { PlacedTable } from './cluster/placed-table.ts';
import type { TableName } from './sql/syntax.ts';

export type CatalogTable = Readonly<{ info: TableInfo; placed: PlacedTable }>;

/** Resolves SQL names to tables that are ready to plan and to schedule. */
export class Catalog {
  readonly warehouses: Warehouses;
  readonly #placed = new WeakMap<TableInfo, PlacedTable>();
  readonly #prepared = new WeakMap<TableState, CatalogTable>();

  constructor(warehouses: Warehouses) {
    this.warehouses = warehouses;
  }

  async state(name: TableName, currentDatabase: string): Promise<TableState> {
    const { catalog, database } = qualify(name, currentDatabase);
    const { warehouse } = await this.warehouses.open(catalog);
    return warehouse.table(database, name.table, name.version);
  }

  prepare(state: TableState): CatalogTable {
    const known = this.#prepared.get(state);
    if (known) return known;
    const placed = new PlacedTable(state);
    const table = { info: infoOf(placed), placed };
    this.#prepared.set(state, table);
    this.#placed.set(table.info, table.placed);
    return table;
  }

  /** The snapshot behind a table in a plan. */
  placed(table: TableInfo): PlacedTable {
    return this.#placed.get(table)!;
  }
}

/** Plans give such names to the columns that they compute. */
const RESERVED_NAME = /^\$/;

function infoOf(placed: PlacedTable): TableInfo {
  const { name, schema } = placed.state;
  const units = placed.select(undefined);
  const columns = [];
  const unreadableColumns = new Map<string, string>();
  for (const field of schema.fields) {
    const type = sqlTypeOf(field.type);
    if (type === BLOB && !blobColumns(schema).includes(field.name)) unreadableColumns.set(field.name, 'a BLOB view');
    else if (type && !RESERVED_NAME.test(field.name)) columns.push({ name: field.name, type });
    else unreadableColumns.set(field.name, `${storedTypeName(field.type)}${type ? ' under a reserved name' : ''}`);
  }
  const hidden = hiddenColumns(schema);
  return {
    name,
    columns: [...columns, ...hidden],
    hiddenColumns: hidden.map((column) => column.name),
    unreadableColumns,
    primaryKey: schema.primaryKeys,
    storedRows: rowsIn(units),
    buckets: units.length,
    partitionColumns: schema.partitionKeys,
    vectorIndexes: indexesOf(placed.state).map(({ field, type, metric }) => ({ column: field.name, type, metric })),
    options: new Map(Object.entries(schema.options)),
  };
}
