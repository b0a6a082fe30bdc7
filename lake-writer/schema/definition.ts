import type { StoredType } from '../../lake-reader/formats/schema.ts';

export type Options = Readonly<Record<string, string>>;

/** The ids of fields inside `type` mean nothing until the column joins a schema. */
export type ColumnDefinition = Readonly<{ name: string; type: StoredType; comment?: string }>;

/** A table as its creator wrote it. Keys may also be given by the options `primary-key` and `partition`. */
export type TableDefinition = Readonly<{
  columns: readonly ColumnDefinition[];
  primaryKeys: readonly string[];
  partitionKeys: readonly string[];
  options: Options;
  comment?: string;
}>;

export type ColumnPosition = 'first' | Readonly<{ after: string }>;

export type SchemaChange =
  | Readonly<{ kind: 'addColumn'; column: ColumnDefinition; position?: ColumnPosition }>
  | Readonly<{ kind: 'renameColumn'; name: string; to: string }>
  | Readonly<{ kind: 'dropColumn'; name: string; ifExists: boolean }>
  | Readonly<{ kind: 'setOption'; key: string; value: string }>
  | Readonly<{ kind: 'removeOption'; key: string }>;
