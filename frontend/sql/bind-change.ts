import { type ColumnRef, type Expr, literal } from '../../core/expressions/expr.ts';
import { storedTypeOf } from '../../lake-reader/formats/schema.ts';
import type { TableInfo } from '../../optimizer/plan.ts';
import { bindCondition, type Names } from './bind-expression.ts';
import { namesWith } from './bind-subqueries.ts';
import { assignedConstant, bindAssigned } from './bind-values.ts';
import { type Environment, outermost } from './binding.ts';
import { Scope, storedRelation } from './scope.ts';
import type { Delete, Term, Update } from './syntax.ts';
import { locatedError } from './tokens.ts';

/** Expressions over the table's columns. A value that is assigned may not yet be in its column's type. */
export type BoundChange = Readonly<{ where: Expr | null; assignments: ReadonlyMap<string, Expr> }>;

export async function bindChange(
  statement: Update | Delete,
  table: TableInfo,
  environment: Environment,
): Promise<BoundChange> {
  const { where, text } = statement;
  const scope = new Scope(outermost(text, environment), storedRelation(table, statement.table, statement.alias));
  const assignments = new Map<string, Expr>();
  for (const { column, value } of statement.kind === 'update' ? statement.assignments : []) {
    const target = scope.resolve(column) as ColumnRef;
    if (assignments.has(target.id)) {
      throw locatedError(text, column.at, 'INVALID_ARGUMENT', `${target.id} is set twice. Keep one.`);
    }
    assignments.set(target.id, bindAssignment(value, target, await namesWith(scope, value.subqueries)));
  }
  return { where: where && bindCondition(where.expression, await namesWith(scope, where.subqueries)), assignments };
}

function bindAssignment(term: Term, { id, type }: ColumnRef, names: Names): Expr {
  const expr = bindAssigned(term.expression, type, names);
  if (expr.kind !== 'literal') return expr;
  if (expr.value === null) return literal(null, type);
  if (type.kind !== 'array') return expr;
  const unconstrained = { indexed: false, generated: false, defaultValue: undefined };
  return assignedConstant(term, { name: id, type, stored: storedTypeOf(type), ...unconstrained }, expr);
}
