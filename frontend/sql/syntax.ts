import type { Literal } from '../../core/expressions/expr.ts';
import type { SqlType } from '../../core/types.ts';
import type { TableVersion } from '../../lake-reader/table/versions.ts';
import type { SchemaChange, TableDefinition } from '../../lake-writer/schema/definition.ts';
import type { Merge } from './read-merge.ts';
import type { Source } from './tokens.ts';

export type TableName = Readonly<{ catalog?: string; database?: string; table: string; version?: TableVersion }>;

export type SettingValue = string | number | boolean;
/** The settings of a `SET_VAR` hint, by lower-case name. */
export type Hints = Readonly<Record<string, SettingValue>>;

export type Statement =
  | Readonly<{ kind: 'query'; query: Query; hints: Hints }>
  | Readonly<{ kind: 'explain'; analyze: boolean; query: Query; hints: Hints }>
  /** Names are in lower case. Null returns a setting to its default. */
  | Readonly<{ kind: 'set'; assignments: Readonly<Record<string, SettingValue | null>> }>
  | CatalogStatement
  | ProcessStatement
  | ShowStatement
  | DdlStatement
  | CreateTableAs
  | Insert
  | Update
  | Delete
  | Merge
  | Truncate
  | ProcedureCall;

export type ProcessStatement =
  | Readonly<{ kind: 'showProcesses'; full: boolean }>
  | Readonly<{ kind: 'showBackends' }>
  /** `id` is a process's number or its query id. */
  | Readonly<{ kind: 'kill'; id: string }>;

export type CatalogStatement =
  /** SWITCH gives no database. */
  | Readonly<{ kind: 'use'; catalog?: string; database?: string }>
  | Readonly<{
      kind: 'createCatalog';
      catalog: string;
      ifNotExists: boolean;
      comment?: string;
      properties: Readonly<Record<string, string>>;
    }>
  | Readonly<{ kind: 'dropCatalog'; catalog: string; ifExists: boolean }>
  | Readonly<{ kind: 'showCreateCatalog'; catalog: string }>;

export type ShowStatement = Readonly<{ like?: string }> &
  (
    | Readonly<{ kind: 'showCatalogs' | 'showVariables' }>
    | Readonly<{ kind: 'showDatabases'; catalog?: string }>
    | Readonly<{ kind: 'showTables'; catalog?: string; database?: string }>
    | Readonly<{ kind: 'describe' | 'showPartitions'; table: TableName }>
  );

export type DdlStatement =
  | Readonly<{ kind: 'createDatabase'; catalog?: string; database: string; ifNotExists: boolean }>
  | Readonly<{ kind: 'dropDatabase'; catalog?: string; database: string; ifExists: boolean; cascade: boolean }>
  | Readonly<{ kind: 'createTable'; table: TableName; ifNotExists: boolean; definition: TableDefinition }>
  | Readonly<{ kind: 'dropTable'; table: TableName; ifExists: boolean }>
  | Readonly<{ kind: 'alterTable'; table: TableName; changes: readonly SchemaChange[] }>
  | Readonly<{ kind: 'showCreateTable'; table: TableName }>
  | Readonly<{ kind: 'showProperties'; table: TableName; key: string | null }>;

export type CreateTableAs = Readonly<{
  kind: 'createTableAs';
  table: TableName;
  ifNotExists: boolean;
  definition: Omit<TableDefinition, 'columns'>;
  query: Query;
  hints: Hints;
}>;

/** `PARTITION (day = '2024-05-01', region)`. A column without a value takes it from each row. */
export type PartitionSpec = readonly Readonly<{ column: Name; value: Constant | null }>[];

/** An expression outside a query, with the tokens that its nodes point to. */
export type Term = Readonly<{ expression: Expression; source: Source; subqueries?: readonly Subquery[] }>;

/** `at` is the row's opening parenthesis. */
export type ValuesRow = Readonly<{ at: TokenIndex; values: readonly Term[] }>;

// In these four, `text` holds the tokens that the names, constants and rows point to.

export type Insert = Readonly<{
  kind: 'insert';
  table: TableName;
  overwrite: boolean;
  partition: PartitionSpec;
  /** Null if the statement lists none. */
  columns: readonly Name[] | null;
  source: Readonly<{ kind: 'values'; rows: readonly ValuesRow[] }> | Readonly<{ kind: 'query'; query: Query }>;
  hints: Hints;
  text: Source;
}>;

type Change = Readonly<{
  table: TableName;
  alias: string | null;
  where: Term | null;
  hints: Hints;
  text: Source;
}>;
export type Assignment = Readonly<{ column: Name; value: Term }>;
export type Update = Change & Readonly<{ kind: 'update'; assignments: readonly Assignment[] }>;
export type Delete = Change & Readonly<{ kind: 'delete' }>;

export type Truncate = Readonly<{ kind: 'truncate'; table: TableName; partition: PartitionSpec; text: Source }>;

export type ProcedureCall = Readonly<{
  kind: 'call';
  catalog?: string;
  /** In lower case and without `sys.` */
  procedure: string;
  positional: readonly Literal[];
  /** By lower-case name. */
  named: ReadonlyMap<string, Literal>;
}>;

/**
 * `select` is shared by all queries that differ only in their constants. So it holds neither values nor text
 * positions, but indexes into the tokens of `source`, which has both.
 */
export type Query = Readonly<{ select: Select; source: Source }>;

export type TokenIndex = number;

/** `subqueries` are those in the node's own expressions. They run before these are bound. */
export type WithSubqueries = Readonly<{ subqueries: readonly Subquery[] }>;

/** `VALUES (..), ..` is `SELECT *` from those rows. */
export type Select = WithSubqueries &
  Readonly<{
    commonTables: readonly CommonTable[];
    distinct: boolean;
    items: readonly SelectItem[];
    from: Relation | null;
    where: Expression | null;
    groupBy: readonly Expression[];
    having: Expression | null;
    windows: readonly NamedWindow[];
    qualify: Expression | null;
    orderBy: readonly OrderItem[];
    limit: Constant | null;
    offset: Constant | null;
  }>;

/** `columnNames` is null unless they are listed after the name. */
type NamedQuery = Readonly<{ select: Select; columnNames: readonly string[] | null }>;
export type CommonTable = NamedQuery & Readonly<{ at: TokenIndex; name: string }>;

/** `first` and `last` span the item's text. */
export type SelectItem = Readonly<{
  expression: Expression;
  alias: string | null;
  first: TokenIndex;
  last: TokenIndex;
}>;

/** What `@tag(..)` or `@branch(..)` holds. */
type ReferenceName = Readonly<{ key?: Constant; value: Constant | string }>;
export type TableReference = Node<
  'table',
  {
    name: TableName;
    version: Constant | null;
    time?: Constant;
    tag?: ReferenceName;
    branch?: ReferenceName;
    alias: string | null;
  }
>;
export type DerivedTable = Node<'derived', NamedQuery & { alias: string | null }>;
export type ValuesTable = Node<
  'values',
  WithSubqueries & { rows: readonly Readonly<{ at: TokenIndex; values: readonly Expression[] }>[] }
>;
export type VectorSearchCall = Node<
  'vectorSearch',
  WithSubqueries & { args: readonly Readonly<{ key: Constant; value: Expression }>[]; alias: string | null }
>;
export type HybridSearchCall = Node<
  'hybridSearch',
  WithSubqueries & { args: readonly Expression[]; alias: string | null }
>;
export type JoinType = 'inner' | 'left' | 'right' | 'full';
/** A cross join is an inner one with neither `on` nor `using`. */
export type Join = Node<
  'join',
  WithSubqueries & {
    type: JoinType;
    /** In a SEMI or ANTI join, `type` is the side whose rows are kept. */
    test?: 'semi' | 'anti';
    lateral: boolean;
    left: Relation;
    right: Relation;
    on: Expression | null;
    using: readonly Name[];
  }
>;

/** It stands in the FROM of a `SELECT *`, which holds the ORDER BY and LIMIT of the whole. */
export type SetOperation = Node<
  'setOperation',
  { operator: 'union' | 'intersect' | 'except'; all: boolean; left: Select; right: Select }
>;

export type Relation =
  SetOperation | TableReference | DerivedTable | ValuesTable | VectorSearchCall | HybridSearchCall | Join;

/** `nullsFirst` is null unless it is written. */
export type SortOrder = Readonly<{ descending: boolean; nullsFirst: boolean | null }>;
export type OrderItem = SortOrder & Readonly<{ expression: Expression }>;

/** 0 is the current row, and an infinity is unbounded. */
export type FrameBound = number | Readonly<{ rows: Constant; sign: 1 | -1 }>;
/** `base` names the window that this one adds to. */
export type WindowClause = Readonly<{
  at: TokenIndex;
  base: string | null;
  partitionBy: readonly Expression[];
  orderBy: readonly OrderItem[];
  frame: Readonly<{ unit: 'rows' | 'range'; start: FrameBound; end: FrameBound }> | null;
}>;
export type NamedWindow = Readonly<{ name: string; clause: WindowClause }>;

type Node<Kind, Fields = unknown> = Readonly<{ kind: Kind; at: TokenIndex }> & Readonly<Fields>;

/** A literal or a parameter. As the last argument of `in` it may be a whole list of them. */
export type Constant = Node<'constant'>;
/** A column's name, after whatever qualifies it. */
export type Name = Node<'name', { parts: readonly string[] }>;
export type Star = Node<'star', { qualifier: readonly string[]; except: readonly Name[] }>;
/** A function that the user named; `name` is in lower case. */
export type FunctionCall = Node<
  'function',
  { name: string; args: readonly Expression[]; distinct?: true; over?: WindowClause }
>;
/** An operator or CASE, under its name in the function registry, or `is true` or `is false`. */
export type Operation = Node<'operation', { name: string; args: readonly Expression[] }>;
/** `maxLength` is the n of CHAR(n) and VARCHAR(n). */
export type CastTarget = Readonly<{ type: SqlType; maxLength?: number }>;
export type Cast = Node<'cast', CastTarget & { operand: Expression }>;

/** A `list` is the last argument of `in`. */
export type Subquery = Node<'subquery', { form: 'scalar' | 'exists' | 'list'; select: Select }>;

export type Expression = Constant | Name | Star | FunctionCall | Operation | Cast | Subquery | Node<'null'>;
