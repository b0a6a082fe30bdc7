import { type BlobDescriptor, requireDescriptor } from '../../core/blob-descriptor.ts';
import { valuesOf } from '../../core/columns/values.ts';
import { GrebeError } from '../../core/errors.ts';
import type { Value } from '../../core/types.ts';
import { DESCRIPTOR_SUFFIX } from '../../lake-reader/scan/table-columns.ts';
import { DEFAULT_DATABASE } from '../../lake-reader/table/warehouse.ts';
import type { Engine } from '../engine.ts';
import type { Caller } from '../processes/process-list.ts';
import { resultColumns } from '../result.ts';
import { quotedName, quotedString } from '../sql/quoting.ts';

/** One value of a BLOB column: that in the row whose column `by` holds `row`. */
export type BlobAddress = Readonly<{
  catalog?: string;
  database: string;
  table: string;
  column: string;
  row: string;
  by?: string;
  /** A snapshot's number or a tag. */
  version?: string;
}>;

/** It is an ordinary query, so roles, deletions and the queue apply as to any other. */
export async function findBlob(engine: Engine, address: BlobAddress, caller: Caller): Promise<BlobDescriptor> {
  const { catalog, database, table, column, row, by = '_ROW_ID', version } = address;
  const name = [catalog, database, table].flatMap((part) => (part === undefined ? [] : quotedName(part))).join('.');
  const asOf =
    version === undefined ? '' : ` FOR VERSION AS OF ${/^\d+$/.test(version) ? version : quotedString(version)}`;
  const sql = `SELECT ${quotedName(column + DESCRIPTOR_SUFFIX)} FROM ${name}${asOf} WHERE ${quotedName(by)} = ? LIMIT 2`;
  const result = await engine
    .execute({ sql, params: [row], database: DEFAULT_DATABASE, settings: {} }, caller)
    .catch((error: unknown) => {
      throw inTermsOfUrl(GrebeError.from(error), address);
    });
  const found: Value[] = [];
  for await (const batch of result.batches) found.push(...valuesOf(resultColumns(result, batch)[0]!));
  const place = `${database}.${table} where ${by} is ${JSON.stringify(row)}`;
  if (found.length > 1) throw new GrebeError('BAD_REQUEST', `There are several rows of ${place}. Use a unique column.`);
  if (found[0]) return requireDescriptor(found[0] as Uint8Array);
  const problem = found.length === 0 ? `There is no row of ${place}.` : `${column} is NULL in the row of ${place}.`;
  throw new GrebeError('NOT_FOUND', `${problem} Ask for another row, or another version.`);
}

/** The caller wrote no SQL, so a position in ours would mean nothing. */
function inTermsOfUrl(error: GrebeError, { database, table, column }: BlobAddress): GrebeError {
  if (error.code === 'UNKNOWN_COLUMN' && error.position?.column === 'SELECT '.length + 1)
    return new GrebeError(
      'NOT_FOUND',
      `${database}.${table} has no BLOB column ${column}. DESCRIBE lists its columns.`,
    );
  return error.position ? new GrebeError(error.code, error.message) : error;
}
