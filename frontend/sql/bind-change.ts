import { type ColumnRef, type Expr, literal } from '../../core/expressions/expr.ts';
import { storedTypeOf } from '../../lake-reader/formats/schema.ts';
import type { TableInfo } from '../../optimizer/plan.ts';
import { bindCondition } from './bind.ts';
import { assignedConstant, bindAssigned } from './bind-values.ts';
import { Scope } from './scope.ts';
import type { Delete, Term, Update } from './syntax.ts';
import { locatedError, type Source } from './tokens.ts';

/** Expressions over the table's columns. A value that is assigned may not yet be in its column's type. */
export type BoundChange = Readonly<{ where: Expr | null; assignments: ReadonlyMap<string, Expr> }>;

export function bindChange(statement: Update | Delete, table: TableInfo): BoundChange {
  const { where, text } = statement;
  const reference = { name: statement.table, version: null, alias: statement.alias };
  const scopeIn = (source: Source): Scope => new Scope(source, reference, table, []);
  const assignments = new Map<string, Expr>();
  for (const { column, value } of statement.kind === 'update' ? statement.assignments : []) {
    const target = scopeIn(text).resolve(column);
    if (assignments.has(target.id)) {
      throw locatedError(text, column.at, 'INVALID_ARGUMENT', `${target.id} is set twice. Keep one.`);
    }
    assignments.set(target.id, bindAssignment(value, target, scopeIn(value.source)));
  }
  return { where: where && bindCondition(where.expression, scopeIn(where.source)), assignments };
}

function bindAssignment(term: Term, { id, type }: ColumnRef, scope: Scope): Expr {
  const expr = bindAssigned(term.expression, type, scope);
  if (expr.kind !== 'literal') return expr;
  if (expr.value === null) return literal(null, type);
  if (type.kind !== 'array') return expr;
  const unconstrained = { indexed: false, generated: false, defaultValue: undefined };
  return assignedConstant(term, { name: id, type, stored: storedTypeOf(type), ...unconstrained });
}
