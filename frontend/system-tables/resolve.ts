import { GrebeError } from '../../core/errors.ts';
import type { TableState } from '../../lake-reader/table/warehouse.ts';
import { isInformationSchema, qualify } from '../catalogs/names.ts';
import type { Context } from '../context.ts';
import type { TableName } from '../sql/syntax.ts';
import { COLUMN_FILES } from './column-files.ts';
import { FILES, INDEX_COVERAGE, PARTITIONS, TABLE_INDEXES } from './files.ts';
import { BRANCHES, OPTIONS, SCHEMAS, SNAPSHOTS, TAGS } from './history.ts';
import { INFORMATION_SCHEMA } from './information-schema.ts';
import type { Listing, SystemTable } from './listing.ts';

const SYSTEM_TABLES: ReadonlyMap<string, SystemTable> = new Map([
  ['snapshots', SNAPSHOTS],
  ['schemas', SCHEMAS],
  ['options', OPTIONS],
  ['tags', TAGS],
  ['branches', BRANCHES],
  ['files', FILES],
  ['column_files', COLUMN_FILES],
  ['partitions', PARTITIONS],
  ['table_indexes', TABLE_INDEXES],
  ['index_coverage', INDEX_COVERAGE],
]);

const SYSTEM_TABLE_NAME = /^(.+)\$(?!branch_)([^$]*)$/s;

/** The rows of a system table, or null for any other name. `stateOf` gives a table as the statement reads it. */
export function resolveSystemTable(
  { catalog: { warehouses }, database: current }: Context,
  name: TableName,
  stateOf: (name: TableName) => Promise<TableState>,
): Promise<Listing> | null {
  const { catalog, database } = qualify(name, current);
  if (isInformationSchema(database)) {
    if (name.version !== undefined)
      throw new GrebeError('INVALID_ARGUMENT', 'information_schema has no past versions. Leave the version out.');
    const list = lookUp(INFORMATION_SCHEMA, 'information_schema.', name.table);
    return warehouses.open(catalog).then(({ warehouse }) => list(catalog, warehouse));
  }
  const [, table, suffix] = SYSTEM_TABLE_NAME.exec(name.table) ?? [];
  if (table === undefined) return null;
  const list = lookUp(SYSTEM_TABLES, '$', suffix!);
  return stateOf({ ...name, table }).then((state) => list(state, warehouses.of(state).warehouse));
}

function lookUp<T>(known: ReadonlyMap<string, T>, prefix: string, name: string): T {
  const found = known.get(name.toLowerCase());
  if (found) return found;
  const names = [...known.keys()].map((each) => prefix + each).join(', ');
  throw new GrebeError('UNSUPPORTED', `Grebe has no system table ${prefix}${name}. It has ${names}.`);
}
