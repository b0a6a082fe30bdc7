import { conjuncts, type Expr } from '../core/expressions/expr.ts';
import type { SqlType } from '../core/types.ts';
import type { Plan } from './plan.ts';

/** Rough, and the same on any cluster. It only decides which side of a join is the smaller. */
export function estimateRows(plan: Plan): number {
  switch (plan.kind) {
    case 'scan':
      return plan.table.storedRows * selectivity(plan.filter) * selectivity(plan.partitionFilter ?? null);
    case 'vectorSearch':
      return Math.min(plan.search.k, plan.table.storedRows * (plan.search.range ? 0.01 : 1));
    case 'termSearch':
      return Math.min(plan.k, plan.table.storedRows);
    case 'fusion':
      return plan.limit;
    case 'singleRow':
      return 1;
    case 'values':
      return plan.batch.rowCount;
    case 'join': {
      const [left, right] = [estimateRows(plan.left), estimateRows(plan.right)];
      return plan.condition || plan.keys?.length ? Math.max(left, right) : left * right;
    }
    case 'lateral':
      return estimateRows(plan.left) * (plan.subquery ? 1 : estimateRows(plan.right));
    case 'union':
      return plan.branches.reduce((sum, branch) => sum + estimateRows(branch), 0);
    case 'filter':
      return estimateRows(plan.input) * selectivity(plan.condition);
    case 'aggregate':
      return plan.groups.length === 0 ? 1 : estimateRows(plan.input) / 10;
    case 'topK':
    case 'limit':
      return Math.min(plan.limit, estimateRows(plan.input));
    default:
      return estimateRows(plan.input);
  }
}

function selectivity(condition: Expr | null): number {
  const ofTerm = (term: Expr): number =>
    term.kind === 'call' && (term.name === '=' || term.name === 'in') ? 0.001 : 0.3;
  return (condition ? conjuncts(condition) : []).reduce((share, term) => share * ofTerm(term), 1);
}

/** What a string or a list of unknown length is taken to hold. */
const VARIABLE_BYTES = 64;

export function estimateBytes(type: SqlType): number {
  if (type.kind === 'array' && type.dimension) return type.dimension * (type.element.kind === 'float' ? 4 : 8);
  return ['string', 'bytes', 'array', 'map', 'row'].includes(type.kind) ? VARIABLE_BYTES : 8;
}
