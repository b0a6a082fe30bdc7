import { concatBatches } from '../../core/columns/batch.ts';
import { type Column, nullColumn, spannedBytes } from '../../core/columns/column.ts';
import { columnOf } from '../../core/columns/values.ts';
import { columnRef, type Expr, literal } from '../../core/expressions/expr.ts';
import { LIMITS, MiB } from '../../core/limits.ts';
import { BOOLEAN } from '../../core/types.ts';
import type { Plan } from '../../optimizer/plan.ts';
import { bindSelect } from './bind.ts';
import type { Names } from './bind-expression.ts';
import type { Place } from './binding.ts';
import type { Scope } from './scope.ts';
import type { Subquery } from './syntax.ts';
import { locatedError } from './tokens.ts';

/** The scope's names, and the subqueries' values. They run now, so that the optimizer sees constants. */
export async function namesWith(scope: Scope, subqueries: readonly Subquery[] = []): Promise<Names> {
  const place = { ...scope.place, outer: scope, level: scope.place.level + 1 };
  const results = new Map<Subquery, Column>();
  for (const subquery of subqueries) results.set(subquery, await runSubquery(subquery, place));
  return { source: scope.source, resolve: scope.resolve, subqueries: results };
}

async function runSubquery({ form, select, at }: Subquery, place: Place): Promise<Column> {
  const { binding, source } = place;
  binding.countRelation(source, at);
  const { input, results } = await bindSelect(select, place, 'root');
  const firstRows = async (plan: Plan, expr: Expr, count: number): Promise<Column> => {
    const outputs = [{ id: '$0', expr }];
    const batches = await binding.environment.run({ kind: 'project', input: limited(plan, count), outputs });
    return batches.length > 0 ? concatBatches(batches).columns.get('$0')! : columnOf(expr.type, []);
  };
  if (form === 'exists') return columnOf(BOOLEAN, [(await firstRows(input, literal(true, BOOLEAN), 1)).length > 0]);
  if (results.length > 1) {
    throw locatedError(source, at, 'INVALID_ARGUMENT', `This subquery has ${results.length} columns. Select one.`);
  }
  const { expr } = results[0]!;
  if (form === 'scalar') {
    const values = await firstRows(input, expr, 2);
    if (values.length < 2) return values.length === 1 ? values : nullColumn(expr.type, 1);
    const message = 'This subquery stands for one value, but has several rows. Add LIMIT 1, or use IN.';
    throw locatedError(source, at, 'INVALID_ARGUMENT', message);
  }
  const most = LIMITS.subqueryValues;
  const id = binding.newId('$value');
  const distinct: Plan = { kind: 'aggregate', input, groups: [{ id, expr }], aggregates: [], unordered: true };
  const values = await (limited(input, most) === input
    ? firstRows(input, expr, most)
    : firstRows(distinct, columnRef(id, expr.type), most + 1));
  if (values.length <= most && spannedBytes(values) <= LIMITS.subqueryBytes) return values;
  const size = `${most.toLocaleString('en')} different values or ${LIMITS.subqueryBytes / MiB} MiB`;
  throw locatedError(
    source,
    at,
    'LIMIT_EXCEEDED',
    `This subquery gives more than ${size}. Narrow it, or write a JOIN.`,
  );
}

/** The plan itself if it has a limit that is no greater. */
function limited(plan: Plan, limit: number): Plan {
  if (plan.kind !== 'topK' && plan.kind !== 'limit') return { kind: 'limit', input: plan, limit, offset: 0 };
  return plan.limit <= limit ? plan : { ...plan, limit };
}
