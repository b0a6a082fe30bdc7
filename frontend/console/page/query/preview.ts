import { quotedName } from '../../../sql/quoting.ts';
import { columns } from '../data/catalog.ts';
import { shortName, type TableName } from '../data/names.ts';

const PREVIEW_ROWS = 100;

/** It leaves out BLOB columns, whose hundred values could be a hundred films. */
export async function previewSql(table: TableName, currentDatabase: string): Promise<string> {
  const blobs = (await columns(table).catch(() => [])).filter(({ type }) => type.startsWith('BLOB'));
  const except = blobs.length > 0 ? ` EXCEPT (${blobs.map(({ name }) => quotedName(name)).join(', ')})` : '';
  return `SELECT *${except} FROM ${shortName(table, currentDatabase)} LIMIT ${PREVIEW_ROWS}`;
}
