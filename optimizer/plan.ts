import type { ColumnId } from '../core/columns/batch.ts';
import type { IndexMetric, Measure } from '../core/distance.ts';
import { type ColumnRef, columnRef, type Expr } from '../core/expressions/expr.ts';
import type { Operator, Projection } from '../core/operators/operator.ts';
import { DISTANCE, ROW_ADDRESS } from '../core/operators/scan-columns.ts';
import type { Field } from '../core/types.ts';
import type { SearchSettings } from './search-settings.ts';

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

/** Emits the table's rows that pass the filters, each with its `$row` address. */
export type Scan = Readonly<{
  kind: 'scan';
  table: TableInfo;
  columns: readonly ColumnId[];
  filter: Expr | null;
  /** Uses partition columns alone, so the frontend decides it for whole partitions. */
  partitionFilter?: Expr;
  /** Why no index serves a query that asked for one. */
  indexDeclined?: string;
  /** What `vector_search()` asks of this scan alone. It beats the query's settings. */
  settings?: Partial<SearchSettings>;
}>;

export type PruningBound = 'statistical' | 'deterministic';

export type Search = Readonly<{
  column: string;
  measure: Measure;
  query: Float32Array;
  k: number;
  /** Whether a further sort key decides between equal distances, so that all rows tying with the k-th are needed. */
  keepTies: boolean;
  /** Null searches the stored vectors. */
  index: Readonly<{ type: string; nprobe: number | null; probeMargin: number; bound: PruningBound }> | null;
}>;

/** A scan that emits, in no order, at least the `k` nearest of its rows with their `$distance`. */
export type VectorSearch = Omit<Scan, 'kind'> & Readonly<{ kind: 'vectorSearch'; search: Search }>;

export type Step = Operator & Readonly<{ input: Plan }>;

/**
 * A plan is an immutable tree of plain data. `SELECT id FROM items WHERE tenant = 3
 * ORDER BY l2_distance_approximate(v, ?) LIMIT 10` is bound as on the left and optimized as on the right.
 *
 *     project  id                                       project  id
 *       topK  l2_distance_approximate(v, [..])            topK  $distance, $row
 *         filter  tenant = 3                                gather
 *           scan  items, all columns                          topK  $distance, $row
 *                                                               vectorSearch  items.v, id, tenant = 3
 */
export type Plan =
  | Scan
  | VectorSearch
  /** The input of a SELECT without FROM: one row with no columns. */
  | Readonly<{ kind: 'singleRow' }>
  /** Its input runs on the backends, each over its own buckets. */
  | Readonly<{ kind: 'gather'; input: Plan }>
  | Step;

/** The columns that a plan emits. */
export function outputsOf(plan: Plan): ColumnRef[] {
  switch (plan.kind) {
    case 'scan':
    case 'vectorSearch': {
      const stored = plan.table.columns.filter((field) => plan.columns.includes(field.name));
      const added = plan.kind === 'scan' ? [ROW_ADDRESS] : [ROW_ADDRESS, DISTANCE];
      return [...stored.map((field) => columnRef(field.name, field.type)), ...added];
    }
    case 'singleRow':
      return [];
    case 'project':
      return plan.outputs.map(({ id, expr }) => columnRef(id, expr.type));
    default:
      return outputsOf(plan.input);
  }
}

/** A projection that keeps the input's columns and adds more. */
export function withColumns(input: Plan, added: readonly Projection[]): Plan {
  return { kind: 'project', input, outputs: [...outputsOf(input).map((expr) => ({ id: expr.id, expr })), ...added] };
}
