import { GrebeError } from '../../core/errors.ts';
import type { TableName } from '../sql/syntax.ts';

export const INTERNAL_CATALOG = 'internal';

export type DatabaseName = Readonly<{ catalog: string; database: string }>;

/** A request's `database`, which is `db` or `catalog.db`. */
export function parseCurrentDatabase(text: string): DatabaseName {
  const dot = text.indexOf('.');
  return { catalog: dot < 0 ? INTERNAL_CATALOG : text.slice(0, dot), database: text.slice(dot + 1) };
}

export function currentDatabaseText({ catalog, database }: DatabaseName): string {
  return catalog === INTERNAL_CATALOG && !database.includes('.') ? database : `${catalog}.${database}`;
}

/** Fills in what a name leaves out from the request's `database`. */
export function qualify(name: Partial<DatabaseName>, currentDatabase: string): DatabaseName {
  const current = parseCurrentDatabase(currentDatabase);
  return { catalog: name.catalog ?? current.catalog, database: name.database ?? current.database };
}

export function isInformationSchema(database: string): boolean {
  return database.toLowerCase() === 'information_schema';
}

/** Only the newest state of a stored table's main branch can be changed. */
export function requireChangeable({ table, version }: TableName): void {
  if (version !== undefined)
    throw new GrebeError('INVALID_ARGUMENT', 'A past version cannot be changed. Leave out FOR VERSION AS OF.');
  if (table.includes('$')) {
    const problem = `${table} is a branch or a system table, which Grebe only reads.`;
    throw new GrebeError('UNSUPPORTED', `${problem} Name the table itself.`);
  }
}
