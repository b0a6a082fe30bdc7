import { GrebeError } from '../../core/errors.ts';
import { databasePath } from '../../lake-reader/table/layout.ts';
import { DEFAULT_DATABASE, type Warehouse } from '../../lake-reader/table/warehouse.ts';
import { holdsData, isDirectory } from './directories.ts';
import { checkDirectoryName } from './names.ts';

/** False if the database exists. */
export async function createDatabase(warehouse: Warehouse, database: string): Promise<boolean> {
  const existing = await warehouse.databases();
  if (existing.includes(database)) return false;
  checkDirectoryName('database', database, existing);
  return warehouse.storage.makeDirectory(databasePath(database));
}

/** With `cascade` its tables go too. A directory that holds anything else is never removed. */
export async function dropDatabase(warehouse: Warehouse, database: string, cascade: boolean): Promise<void> {
  const { storage } = warehouse;
  const refusal = (reason: string, remedy: string): GrebeError =>
    new GrebeError('INVALID_ARGUMENT', `Cannot drop database ${database}: ${reason}. ${remedy}`);
  if (database === DEFAULT_DATABASE) throw refusal('it always exists', 'Drop its tables instead.');
  const tables = await warehouse.tables(database);
  if (tables.length > 0 && !cascade) {
    throw refusal(`it has tables, such as ${tables[0]}`, 'Drop them first, or add CASCADE.');
  }
  const path = databasePath(database);
  if (!(await isDirectory(storage, path))) throw refusal(`${path} is a file`, 'Move it out of the warehouse.');
  for (const name of await storage.list(path)) {
    if (!tables.includes(name) && (await holdsData(storage, `${path}/${name}`))) {
      throw refusal(`${path}/${name} is not a Paimon table`, 'Move or remove it first.');
    }
  }
  await storage.deleteTree(path);
}
