import { conjunction, conjuncts, type Expr } from '../../core/expressions/expr.ts';
import { estimateRows } from '../estimates.ts';
import type { Pipeline } from '../pipeline.ts';
import { idsOf, type Join } from '../plan.ts';
import { usesAny } from './push-filters.ts';

const MIRRORED = { inner: 'inner', left: 'right', right: 'left', full: 'full' } as const;

/** Puts the smaller side on the right, to be held in memory, and turns the equalities between the sides into hash keys. */
export function planJoin(pipeline: Pipeline): Pipeline {
  const { source: given } = pipeline;
  if (given.kind !== 'join') return pipeline;
  const swaps = estimateRows(given.left) < estimateRows(given.right);
  const join: Join = swaps ? { ...given, left: given.right, right: given.left, type: MIRRORED[given.type] } : given;
  const [leftIds, rightIds] = [idsOf(join.left), idsOf(join.right)];
  const keys: [Expr, Expr][] = [];
  const others: Expr[] = [];
  for (const term of join.condition ? conjuncts(join.condition) : []) {
    const operands = term.kind === 'call' && term.name === '=' ? term.args : [];
    const left = operands.find((operand) => usesAny(operand, leftIds) && !usesAny(operand, rightIds));
    const right = operands.find((operand) => usesAny(operand, rightIds) && !usesAny(operand, leftIds));
    if (left && right) keys.push([left, right]);
    else others.push(term);
  }
  return { ...pipeline, source: { ...join, keys, condition: conjunction(others) } };
}
