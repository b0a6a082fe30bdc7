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

const BRANCH_MARK = '$branch_';

/** Paimon's name for a branch of a table. */
export function branchTable(table: string, branch: string): string {
  return table + BRANCH_MARK + branch;
}

export function splitBranch(name: string): Readonly<{ table: string; branch: string | null }> {
  const mark = name.indexOf(BRANCH_MARK);
  if (mark < 0) return { table: name, branch: null };
  const branch = name.slice(mark + BRANCH_MARK.length);
  return { table: name.slice(0, mark), branch: branch === 'main' ? null : branch };
}

/** Where a branch keeps its schemas, snapshots and tags. Its other files lie with the table's. */
export function branchPath(table: string, branch: string | null): string {
  return branch === null ? table : `${table}/branch/branch-${branch}`;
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

export function defaultPartitionName(schema: TableSchema): string {
  return schema.options['partition.default-name'] ?? '__DEFAULT_PARTITION__';
}

export type BucketDirectories = Readonly<{ data: string; index: string }>;

export function bucketDirectories(
  table: string,
  schema: TableSchema,
  partition: readonly Value[],
  bucket: number,
): BucketDirectories {
  const naming = {
    defaultName: defaultPartitionName(schema),
    legacy: isEnabled(schema, 'partition.legacy-name', true),
  };
  const root = [table, schema.options['data-file.path-directory']].filter(Boolean).join('/');
  const data = `${root}/${partitionPath(partitionFields(schema), partition, naming)}bucket-${bucket === POSTPONED_BUCKET ? 'postpone' : bucket}`;
  return { data, index: isEnabled(schema, 'index-file-in-data-file-dir') ? data : `${table}/index` };
}
