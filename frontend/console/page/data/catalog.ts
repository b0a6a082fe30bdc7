import type { IndexMetric } from '../../../../core/distance.ts';
import type { DatabaseName } from '../../../catalogs/names.ts';
import { quotedName } from '../../../sql/quoting.ts';
import { fullName, type TableName } from './names.ts';
import { records } from './server.ts';

export type TableColumn = Readonly<{
  name: string;
  type: string;
  isKey: boolean;
  isNullable: boolean;
  /** Such as `partition` or `ivf-rq index, cosine`. */
  extra: string;
  /** Of its vector index, if it has one. */
  metric?: IndexMetric;
}>;

type Row = Record<string, string>;

const answers = new Map<string, Promise<Row[]>>();

/** Fires `change` when what was listed may be out of date. */
export const catalogEvents = new EventTarget();

export function refreshCatalog(): void {
  answers.clear();
  catalogEvents.dispatchEvent(new Event('change'));
}

function ask(sql: string): Promise<Row[]> {
  if (!answers.has(sql)) {
    answers.set(sql, records(sql));
    answers.get(sql)!.catch(() => answers.delete(sql));
  }
  return answers.get(sql)!;
}

export async function catalogs(): Promise<string[]> {
  return (await ask('SHOW CATALOGS')).map((row) => row.CatalogName!);
}

export async function databases(catalog: string): Promise<string[]> {
  return (await ask(`SHOW DATABASES FROM ${quotedName(catalog)}`)).map((row) => row.Database!);
}

export async function tables({ catalog, database }: DatabaseName): Promise<TableName[]> {
  const rows = await ask(`SHOW TABLES FROM ${quotedName(catalog)}.${quotedName(database)}`);
  return rows.map((row) => ({ catalog, database, table: Object.values(row)[0]! }));
}

export async function columns(table: TableName): Promise<TableColumn[]> {
  return (await ask(`DESC ${fullName(table)}`)).map((row) => ({
    name: row.Field!,
    type: row.Type!,
    isKey: row.Key === 'true',
    isNullable: row.Null === 'Yes',
    extra: row.Extra!,
    metric: /index, (l2|cosine|inner_product)/.exec(row.Extra!)?.[1] as IndexMetric | undefined,
  }));
}
