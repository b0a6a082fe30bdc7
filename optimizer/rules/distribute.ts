import { columnRef, type Expr, sameExpr, substitute } from '../../core/expressions/expr.ts';
import type { Projection } from '../../core/operators/operator.ts';
import { BY_ADDRESS, ROW_ADDRESS } from '../../core/operators/scan-columns.ts';
import { type Plan, type Step, withColumns } from '../plan.ts';

/**
 * Splits a plan over a table between backends and the frontend. Each backend applies the first topK or limit to its own
 * rows, and the frontend applies it again to them all. Every sort ends in `$row`, so ties fall alike on any cluster.
 *     topK a + b limit=10 offset=5   =>   topK $key0, $row limit=10 offset=5
 *       scan items                          gather
 *                                             topK $key0, $row limit=15
 *                                               project $key0 = a + b
 *                                                 scan items
 */
export function distribute(root: Plan): Plan {
  if (root.kind !== 'project' || leafOf(root).kind === 'singleRow') return root;
  if (!isLocal(root.input)) {
    const { plan, computed } = split(root.input);
    return {
      ...root,
      input: plan,
      outputs: root.outputs.map(({ id, expr }) => ({ id, expr: reusing(expr, computed) })),
    };
  }
  return { kind: 'gather', input: { ...root, outputs: [...root.outputs, { id: ROW_ADDRESS.id, expr: ROW_ADDRESS }] } };
}

function leafOf(plan: Plan): Plan {
  return 'input' in plan ? leafOf(plan.input) : plan;
}

/** Whether a plan can run on any part of the table without seeing the rest. */
function isLocal(plan: Plan): boolean {
  return !('input' in plan) || (plan.kind !== 'topK' && plan.kind !== 'limit' && isLocal(plan.input));
}

type Split = Readonly<{ plan: Plan; computed: readonly Projection[] }>;

function split(plan: Plan): Split {
  const step = plan as Extract<Step, { kind: 'topK' | 'limit' }>;
  const partial = { limit: step.offset + step.limit, offset: 0 };
  if (step.kind === 'limit')
    return { plan: { ...step, input: { kind: 'gather', input: { ...step, ...partial } } }, computed: [] };

  const keysReusing = (computed: readonly Projection[]) => [
    ...step.keys.map((key) => ({ ...key, expr: reusing(key.expr, computed) })),
    BY_ADDRESS,
  ];
  if (!isLocal(step.input)) {
    const { plan: input, computed } = split(step.input);
    return { plan: { ...step, input, keys: keysReusing(computed) }, computed };
  }
  // Computed once on the backends, a key spares the frontend the columns that it is made from.
  const computed = step.keys.flatMap(({ expr }, at) => (expr.kind === 'call' ? [{ id: `$key${at}`, expr }] : []));
  const keys = keysReusing(computed);
  const input = computed.length > 0 ? withColumns(step.input, computed) : step.input;
  const onBackends: Plan = partial.limit === Number.POSITIVE_INFINITY ? input : { ...step, ...partial, keys, input };
  return { plan: { ...step, keys, input: { kind: 'gather', input: onBackends } }, computed };
}

function reusing(expr: Expr, computed: readonly Projection[]): Expr {
  return substitute(expr, (part) => {
    const known = computed.find((each) => sameExpr(each.expr, part));
    return known && columnRef(known.id, part.type);
  });
}
