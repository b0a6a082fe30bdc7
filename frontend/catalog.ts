import { GrebeError } from '../core/errors.ts';
import { sqlTypeOf, storedTypeName } from '../lake-reader/formats/schema.ts';
import { vectorIndexes } from '../lake-reader/table/options.ts';
import type { TableState, Warehouse } from '../lake-reader/table/warehouse.ts';
import type { TableInfo } from '../optimizer/plan.ts';
import { PlacedTable } from './cluster/placed-table.ts';
import type { TableName } from './sql/syntax.ts';

const CATALOG_NAME = 'internal';

export type CatalogTable = Readonly<{ info: TableInfo; placed: PlacedTable }>;

/** Resolves SQL names to tables that are ready to plan and to schedule. */
export class Catalog {
  readonly warehouse: Warehouse;
  readonly #backends: readonly string[];
  readonly #prepared = new WeakMap<TableState, CatalogTable>();

  constructor(warehouse: Warehouse, backends: readonly string[]) {
    this.warehouse = warehouse;
    this.#backends = backends;
  }

  async state(name: TableName, currentDatabase: string): Promise<TableState> {
    requireCatalog(name.catalog);
    return this.warehouse.table(name.database ?? currentDatabase, name.table, name.version);
  }

  prepare(state: TableState): CatalogTable {
    if (!this.#prepared.has(state))
      this.#prepared.set(state, { info: infoOf(state), placed: new PlacedTable(state, this.#backends) });
    return this.#prepared.get(state)!;
  }
}

export function requireCatalog(catalog: string | undefined): void {
  if (catalog !== undefined && catalog !== CATALOG_NAME) {
    throw new GrebeError(
      'NOT_FOUND',
      `Catalog ${catalog} does not exist. The warehouse is the catalog ${CATALOG_NAME}.`,
    );
  }
}

/** Plans give these names to the columns that they compute. */
const RESERVED_NAME = /^\$(row|distance|exact|(key)?\d+)$/;

function infoOf({ name, schema }: TableState): TableInfo {
  const columns = [];
  const unreadableColumns = new Map<string, string>();
  for (const field of schema.fields) {
    const type = sqlTypeOf(field.type);
    if (type && !RESERVED_NAME.test(field.name)) columns.push({ name: field.name, type });
    else unreadableColumns.set(field.name, `${storedTypeName(field.type)}${type ? ' under a reserved name' : ''}`);
  }
  return {
    name,
    columns,
    unreadableColumns,
    partitionColumns: schema.partitionKeys,
    vectorIndexes: vectorIndexes(schema).map(({ field, type, metric }) => ({ column: field.name, type, metric })),
    options: new Map(Object.entries(schema.options)),
  };
}
