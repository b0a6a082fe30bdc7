import type { ColumnId } from '../columns/batch.ts';
import type { ColumnRef, Expr } from '../expressions/expr.ts';
import type { Aggregate } from './aggregate.ts';

export type SortKey = Readonly<{
  expr: Expr;
  descending: boolean;
  nullsFirst: boolean;
  /** A distance's NaN goes next to its NULLs in either direction. Otherwise NaN is the largest number. */
  nanWithNulls: boolean;
}>;

export type Projection = Readonly<{ id: ColumnId; expr: Expr }>;

/** Sorts, skips `offset` rows and keeps `limit`, which is Infinity for a plain ORDER BY. Equal rows keep their order. */
export type TopK = Readonly<{
  kind: 'topK';
  keys: readonly SortKey[];
  limit: number;
  offset: number;
  /** Does so for each value of this INT column, ascending. */
  per?: ColumnRef;
}>;

/** One step from a stream of batches to another, as plain data. Frontends and backends run the same ones. */
export type Operator =
  | Readonly<{ kind: 'filter'; condition: Expr }>
  /** Emits these columns and no others. */
  | Readonly<{ kind: 'project'; outputs: readonly Projection[] }>
  | TopK
  | Readonly<{ kind: 'limit'; limit: number; offset: number }>
  | Aggregate;

export function mapExprs(operator: Operator, change: (expr: Expr) => Expr): Operator {
  const changed = <T extends { expr: Expr }>(holder: T): T => ({ ...holder, expr: change(holder.expr) });
  switch (operator.kind) {
    case 'filter':
      return { ...operator, condition: change(operator.condition) };
    case 'project':
      return { ...operator, outputs: operator.outputs.map(changed) };
    case 'topK':
      return { ...operator, keys: operator.keys.map(changed) };
    case 'limit':
      return operator;
    case 'aggregate': {
      const aggregates = operator.aggregates.map((call) => ({ ...call, args: call.args.map((arg) => change(arg)) }));
      return { ...operator, groups: operator.groups.map(changed), aggregates };
    }
  }
}

export function exprsOf(operator: Operator): Expr[] {
  const exprs: Expr[] = operator.kind === 'topK' && operator.per ? [operator.per] : [];
  mapExprs(operator, (expr) => {
    exprs.push(expr);
    return expr;
  });
  return exprs;
}
