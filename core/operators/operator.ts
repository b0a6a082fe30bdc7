import type { ColumnId } from '../columns/batch.ts';
import type { Expr } from '../expressions/expr.ts';

export type SortKey = Readonly<{
  expr: Expr;
  descending: boolean;
  nullsFirst: boolean;
  /** A distance's NaN goes next to its NULLs in either direction. Otherwise NaN is the largest number. */
  nanWithNulls: boolean;
}>;

export type Projection = Readonly<{ id: ColumnId; expr: Expr }>;

/** One step from a stream of batches to another, as plain data. Frontends and backends run the same ones. */
export type Operator =
  | Readonly<{ kind: 'filter'; condition: Expr }>
  /** Emits these columns and no others. */
  | Readonly<{ kind: 'project'; outputs: readonly Projection[] }>
  /** Sorts, skips `offset` rows and keeps `limit`, which is Infinity for a plain ORDER BY. */
  | Readonly<{ kind: 'topK'; keys: readonly SortKey[]; limit: number; offset: number }>
  | Readonly<{ kind: 'limit'; limit: number; offset: number }>;
