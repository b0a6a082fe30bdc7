import type { ColumnId } from '../core/columns/batch.ts';
import type { IndexMetric } from '../core/distance.ts';
import type { Expr } from '../core/expressions/expr.ts';
import type { Operator } from '../core/operators/operator.ts';
import type { Field } from '../core/types.ts';

export type VectorIndexInfo = Readonly<{ column: string; type: string; metric: IndexMetric }>;

/** What planning knows of a table at the snapshot that the statement reads. */
export type TableInfo = Readonly<{
  /** `database.table` */
  name: string;
  columns: readonly Field[];
  /** Columns of a type that Grebe cannot read, with that type's name. Naming one, or `*`, is refused. */
  unreadableColumns: ReadonlyMap<string, string>;
  partitionColumns: readonly string[];
  vectorIndexes: readonly VectorIndexInfo[];
  options: ReadonlyMap<string, string>;
}>;

/** Emits the table's rows that pass `filter`. */
export type Scan = Readonly<{ kind: 'scan'; table: TableInfo; columns: readonly ColumnId[]; filter: Expr | null }>;

/**
 * A plan is an immutable tree of plain data. The binder's plan for
 * `SELECT id FROM items WHERE tenant = 3 ORDER BY l2_distance_approximate(v, ?) LIMIT 10` is
 *
 *     project  id
 *       topK   l2_distance_approximate(v, [..]) limit=10
 *         filter  tenant = 3
 *           scan  items, with all its columns and no filter
 */
export type Plan =
  | Scan
  /** The input of a SELECT without FROM: one row with no columns. */
  | Readonly<{ kind: 'singleRow' }>
  | (Operator & Readonly<{ input: Plan }>);
