import type { Field, Value } from '../../core/types.ts';
import { POSTPONED_BUCKET } from '../formats/manifest.ts';
import { partitionPath } from '../formats/partition-path.ts';
import { fieldsNamed, type StoredType, sqlTypeOf, type TableSchema } from '../formats/schema.ts';
import { isEnabled } from './options.ts';

// Where a table's files lie within the warehouse.

export const DATABASE_SUFFIX = '.db';

export function databasePath(database: string): string {
  return `${database}${DATABASE_SUFFIX}`;
}

export function tablePath(database: string, table: string): string {
  return `${databasePath(database)}/${table}`;
}

/** Schemas and snapshots are numbered files in a directory named after their kind. */
export type NumberedKind = 'schema' | 'snapshot';

export function numberedPath(table: string, kind: NumberedKind, id: number | bigint): string {
  return `${table}/${kind}/${kind}-${id}`;
}

export function tagPath(table: string, name: string): string {
  return `${table}/tag/tag-${name}`;
}

export function manifestPath(table: string, name: string): string {
  return `${table}/manifest/${name}`;
}

export function partitionFields(schema: TableSchema): (Field & Readonly<{ stored: StoredType }>)[] {
  return fieldsNamed(schema, schema.partitionKeys).map((field) => ({
    name: field.name,
    type: sqlTypeOf(field.type)!,
    stored: field.type,
  }));
}

export type BucketDirectories = Readonly<{ data: string; index: string }>;

export function bucketDirectories(
  table: string,
  schema: TableSchema,
  partition: readonly Value[],
  bucket: number,
): BucketDirectories {
  const naming = {
    defaultName: schema.options['partition.default-name'] ?? '__DEFAULT_PARTITION__',
    legacy: isEnabled(schema, 'partition.legacy-name', true),
  };
  const root = [table, schema.options['data-file.path-directory']].filter(Boolean).join('/');
  const data = `${root}/${partitionPath(partitionFields(schema), partition, naming)}bucket-${bucket === POSTPONED_BUCKET ? 'postpone' : bucket}`;
  return { data, index: isEnabled(schema, 'index-file-in-data-file-dir') ? data : `${table}/index` };
}
