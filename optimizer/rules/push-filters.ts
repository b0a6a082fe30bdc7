import type { ColumnId } from '../../core/columns/batch.ts';
import { columnsUsedBy, conjunction, conjuncts, type Expr } from '../../core/expressions/expr.ts';
import type { Operator } from '../../core/operators/operator.ts';
import { type Pipeline, pipelineOf, planOf } from '../pipeline.ts';
import { idsOf, type Join, type Lateral, type Plan } from '../plan.ts';
import { inlineProjections } from './inline-projections.ts';

/** Inlines projections and moves filters down to the tables that they test, in the whole plan. */
export function normalize(plan: Plan): Plan {
  const { source, operators } = inlineProjections(pipelineOf(plan));
  const { terms, rest } = leadingFilters(operators);
  if (source.kind !== 'join' && source.kind !== 'lateral')
    return planOf({ source, operators: [...filtering(terms), ...rest] });
  const pushed = source.kind === 'join' ? intoJoin(source, terms) : intoLateral(source, terms);
  return planOf({ source: pushed.source, operators: [...pushed.operators, ...rest] });
}

export function leadingFilters(operators: readonly Operator[]): { terms: Expr[]; rest: Operator[] } {
  const rest = [...operators];
  const terms: Expr[] = [];
  for (let first = rest[0]; first?.kind === 'filter'; first = rest[0]) {
    for (const term of conjuncts(first.condition)) terms.push(term);
    rest.shift();
  }
  return { terms, rest };
}

export function filtering(terms: readonly Expr[]): Operator[] {
  const condition = conjunction(terms);
  return condition ? [{ kind: 'filter', condition }] : [];
}

export function usesAny(expr: Expr, columns: ReadonlySet<ColumnId>): boolean {
  return [...columnsUsedBy([expr])].some((id) => columns.has(id));
}

/**
 * A side can take a WHERE term unless the join pads that side with NULLs, and an ON term unless it keeps that side's
 * unmatched rows.
 */
function intoJoin(join: Join, where: readonly Expr[]): Pipeline {
  const { type } = join;
  const [leftIds, rightIds] = [idsOf(join.left), idsOf(join.right)];
  const [left, right, on, above]: [Expr[], Expr[], Expr[], Expr[]] = [[], [], [], []];
  const place = (term: Expr, leftTakes: boolean, rightTakes: boolean, otherwise: Expr[]): void => {
    if (leftTakes && !usesAny(term, rightIds)) left.push(term);
    else (rightTakes && !usesAny(term, leftIds) ? right : otherwise).push(term);
  };
  const isInner = type === 'inner';
  for (const term of join.condition ? conjuncts(join.condition) : [])
    place(term, isInner || type === 'right', isInner || type === 'left', on);
  for (const term of where) place(term, isInner || type === 'left', isInner || type === 'right', isInner ? on : above);
  const source = {
    ...join,
    left: filtered(join.left, left),
    right: filtered(join.right, right),
    condition: conjunction(on),
  };
  return { source, operators: filtering(above) };
}

function intoLateral(lateral: Lateral, where: readonly Expr[]): Pipeline {
  const rightIds = idsOf(lateral.right);
  const left = filtered(
    lateral.left,
    where.filter((term) => !usesAny(term, rightIds)),
  );
  return { source: { ...lateral, left }, operators: filtering(where.filter((term) => usesAny(term, rightIds))) };
}

function filtered(source: Plan, terms: readonly Expr[]): Plan {
  return normalize(planOf({ source, operators: filtering(terms) }));
}
