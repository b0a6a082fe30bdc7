import type { TableSchema } from '../formats/schema.ts';

// What a backend needs to read a table, as JSON. Paths are relative to the warehouse.

export type TableDescription = Readonly<{
  /** `database.table` */
  name: string;
  schema: TableSchema;
  /** The schemas that the snapshot's files were written under. */
  fileSchemas: readonly TableSchema[];
}>;

export type DataFile = Readonly<{
  path: string;
  size: number;
  rowCount: number;
  level: number;
  schemaId: number;
  /** The first and last keys, as base64 BinaryRows. */
  minKey: string;
  maxKey: string;
  /** Whether the file may hold rows that retract a key. */
  retractions: boolean;
  deletions: Readonly<{ path: string; offset: number }> | null;
  /** Left out where they are large, or where merged rows may differ from the stored ones. */
  stats?: ValueStats;
}>;

/** The bounds of `columns`, as base64 BinaryRows. Null stands for all columns of the file's schema. */
export type ValueStats = Readonly<{
  columns: readonly string[] | null;
  min: string;
  max: string;
  nullCounts: readonly (number | null)[];
}>;

/** A valid vector index over one level. Its ids number the rows of `files`, which are positions in the unit's files. */
export type Segment = Readonly<{
  path: string;
  size: number;
  fieldId: number;
  vectorCount: number;
  files: readonly number[];
}>;

/** One bucket of one partition with its whole file list, oldest first. */
export type ScanUnit = Readonly<{ files: readonly DataFile[]; segments: readonly Segment[] }>;

export function rowsIn(files: readonly Readonly<{ rowCount: number }>[]): number {
  return files.reduce((sum, file) => sum + file.rowCount, 0);
}
