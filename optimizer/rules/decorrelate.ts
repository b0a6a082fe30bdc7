import type { ColumnId } from '../../core/columns/batch.ts';
import { bindCall } from '../../core/expressions/bind-call.ts';
import { type ColumnRef, columnRef, columnsUsedBy, type Expr, literal } from '../../core/expressions/expr.ts';
import type { Aggregate } from '../../core/operators/aggregate.ts';
import { exprsOf } from '../../core/operators/operator.ts';
import { windowExprs } from '../../core/operators/window.ts';
import { idsOf, inputsOf, keeping, outputsOf, type Plan } from '../plan.ts';

/** `count` is 0 there, and the others are NULL. */
const KNOWN_OVER_NO_ROWS = new Set(['count', 'sum', 'avg', 'min', 'max', 'any_value']);

/** The columns that a plan, not yet optimized, takes from the queries around it. */
export function outerColumnsOf(plan: Plan): Set<ColumnId> {
  const inputs = inputsOf(plan);
  const used = columnsUsedBy(ownExprs(plan));
  for (const input of inputs) for (const id of outerColumnsOf(input)) used.add(id);
  for (const input of inputs) for (const id of idsOf(input)) used.delete(id);
  return used;
}

function ownExprs(plan: Plan): readonly Expr[] {
  if (plan.kind === 'join') return plan.condition ? [plan.condition] : [];
  if (plan.kind === 'scan' && plan.scoring?.kind === 'bm25') return plan.scoring.matches.map(({ args }) => args[1]);
  if (plan.kind === 'window') return windowExprs(plan);
  return 'input' in plan && plan.kind !== 'gather' && plan.kind !== 'materialize' ? exprsOf(plan) : [];
}

/** Whether `decorrelate` can rewrite the plan. A LIMIT, window or set operation over outer columns prevents it. */
export function canDecorrelate(plan: Plan): boolean {
  if (outerColumnsOf(plan).size === 0) return true;
  switch (plan.kind) {
    case 'filter':
    case 'project':
      return canDecorrelate(plan.input);
    case 'aggregate':
      return (
        (plan.groups.length > 0 || plan.aggregates.every(({ name }) => KNOWN_OVER_NO_ROWS.has(name))) &&
        canDecorrelate(plan.input)
      );
    case 'join':
      return (
        (plan.type === 'inner' || plan.type === 'left') &&
        outerColumnsOf(plan.right).size === 0 &&
        canDecorrelate(plan.left)
      );
    case 'lateral':
      return canDecorrelate(plan.left);
    default:
      return false;
  }
}

/**
 * Answers a correlated subquery for all of `outer`'s rows at once. They are told apart by `number`, and each result row
 * carries the columns of its outer row.
 *     aggregate max(u.x)      =>   aggregate max(u.x) by number, t.k
 *       filter u.k = t.k             filter u.k = t.k
 *         scan u                       join
 *                                        scan u
 *                                        values number, t.k
 */
export function decorrelate(plan: Plan, outer: Plan, number: ColumnRef): Plan {
  if (outerColumnsOf(plan).size === 0)
    return { kind: 'join', type: 'inner', left: plan, right: outer, condition: null };
  const carried = keeping(outputsOf(outer));
  const below = (input: Plan): Plan => decorrelate(input, outer, number);
  switch (plan.kind) {
    case 'filter':
      return { ...plan, input: below(plan.input) };
    case 'project':
      return { ...plan, input: below(plan.input), outputs: [...plan.outputs, ...carried] };
    case 'aggregate':
      return plan.groups.length > 0
        ? { ...plan, input: below(plan.input), groups: [...plan.groups, ...carried], unordered: true }
        : oneRowEach(plan, below(plan.input), outer, number);
    case 'join':
    case 'lateral':
      return { ...plan, left: below(plan.left) };
    default:
      throw new Error(`a correlated ${plan.kind} cannot become a join`);
  }
}

/** Without GROUP BY, an outer row that matches nothing still has a result, such as a count of 0. */
function oneRowEach(aggregate: Aggregate, input: Plan, outer: Plan, number: ColumnRef): Plan {
  const owner = columnRef(`${aggregate.aggregates[0]!.id}:owner`, number.type);
  const right: Plan = { ...aggregate, input, groups: [{ id: owner.id, expr: number }], unordered: true };
  const results = aggregate.aggregates.map(({ id, name, type }) => {
    const found = columnRef(id, type);
    return { id, expr: name === 'count' ? bindCall('coalesce', [found, literal(0n, type)]) : found };
  });
  return {
    kind: 'project',
    input: { kind: 'join', type: 'left', left: outer, right, condition: bindCall('=', [number, owner]) },
    outputs: [...results, ...keeping(outputsOf(outer))],
  };
}
