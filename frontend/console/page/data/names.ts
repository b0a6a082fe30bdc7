import { type DatabaseName, INTERNAL_CATALOG, qualify } from '../../../catalogs/names.ts';
import { quotedName } from '../../../sql/quoting.ts';

export type TableName = DatabaseName & Readonly<{ table: string }>;

export function tableNamed(parts: readonly string[], currentDatabase: string): TableName {
  const [table, database, catalog] = parts.toReversed();
  return { ...qualify({ catalog, database }, currentDatabase), table: table! };
}

/** For SQL. It means the same table whatever the current database is. */
export function fullName({ catalog, database, table }: TableName, suffix = ''): string {
  return [catalog, database, table + suffix].map(quotedName).join('.');
}

/** For SQL that a person will read: without the catalog if that is the current one. */
export function shortName(name: TableName, currentDatabase: string): string {
  const isCurrent = qualify({}, currentDatabase).catalog === name.catalog;
  return isCurrent ? `${quotedName(name.database)}.${quotedName(name.table)}` : fullName(name);
}

export function displayName({ catalog, database, table }: TableName): string {
  return `${catalog === INTERNAL_CATALOG ? '' : `${catalog}.`}${database}.${table}`;
}
