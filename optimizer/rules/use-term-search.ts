import { type Expr, sameExpr } from '../../core/expressions/expr.ts';
import { SPARSE_PRODUCT } from '../../core/expressions/functions/sparse.ts';
import type { Scoring } from '../../core/expressions/matches.ts';
import { SCORE } from '../../core/operators/scan-columns.ts';
import { type Pipeline, substituteInScope } from '../pipeline.ts';

/**
 * Answers a Top-K by `score()`, or by a sparse column's product with a constant, from the column's postings.
 *     topK $score DESC limit=10 offset=5   =>   topK $score DESC limit=10 offset=5
 *       scan docs, scored                         termSearch docs k=15
 */
export function useTermSearch(pipeline: Pipeline): Pipeline {
  const { source: scan, operators } = pipeline;
  const [topK] = operators;
  if (scan.kind !== 'scan' || topK?.kind !== 'topK' || !Number.isFinite(topK.limit)) return pipeline;
  const { expr, descending, nullsFirst } = topK.keys[0]!;
  const scoring = scan.scoring ? sameExpr(expr, SCORE) && scan.scoring : asSparseScoring(expr);
  if (!scoring || !descending || nullsFirst) return pipeline;
  return {
    source: { ...scan, kind: 'termSearch', scoring, k: topK.offset + topK.limit, keepTies: topK.keys.length > 1 },
    operators: substituteInScope(operators, (part) => (sameExpr(part, expr) ? SCORE : undefined)),
  };
}

function asSparseScoring(expr: Expr): Scoring | null {
  if (expr.kind !== 'call' || expr.name !== SPARSE_PRODUCT) return null;
  const [column, query] = expr.args[0]!.kind === 'column' ? expr.args : expr.args.toReversed();
  const isConstant = query!.kind === 'literal' && query!.value !== null;
  return column!.kind === 'column' && isConstant ? { kind: 'sparse', column: column!.id, query: query! } : null;
}
