import type { Batch } from '../columns/batch.ts';
import { fixedColumn } from '../columns/column.ts';
import { ROW_ADDRESS, SCORE } from './scan-columns.ts';

// Paimon's rankers for hybrid search, in 32-bit arithmetic as its own are.

export const RANKERS = ['rrf', 'weighted_score', 'mrr'] as const;
export type Ranker = (typeof RANKERS)[number];

/** What a route's `$score` holds. */
export type RouteMeasure = 'bm25' | 'sparse' | 'l2_squared' | 'cosine_similarity' | 'inner_product';

/** A route's rows, best first, with their `$row` and `$score`. */
export type RouteRows = Readonly<{ rows: readonly Batch[]; measure: RouteMeasure; weight: number }>;

const RRF_K = 60;
const { fround } = Math;

/** The `limit` rows with the highest sums over the routes, best first. Ties fall by address. */
export function fuse(routes: readonly RouteRows[], ranker: Ranker, limit: number): Batch {
  const sums = new Map<number, number>();
  for (const route of routes) {
    const { addresses, scores } = hitsOf(route);
    const shareAt = shares(ranker, scores, fround(route.weight));
    for (const [rank, address] of addresses.entries())
      sums.set(address, fround((sums.get(address) ?? 0) + fround(shareAt(rank))));
  }
  const best = [...sums.keys()].sort((a, b) => sums.get(b)! - sums.get(a)! || a - b).slice(0, limit);
  const columns = new Map([
    [ROW_ADDRESS.id, fixedColumn(ROW_ADDRESS.type, new Float64Array(best))],
    [SCORE.id, fixedColumn(SCORE.type, new Float32Array(best.map((address) => sums.get(address)!)))],
  ]);
  return { rowCount: best.length, columns };
}

/** With higher scores for nearer rows. A Top-K fills up with rows that it has not found, and those earn no rank. */
function hitsOf({ rows, measure }: RouteRows): Readonly<{ addresses: number[]; scores: number[] }> {
  const hits = { addresses: [] as number[], scores: [] as number[] };
  for (const { rowCount, columns } of rows) {
    const { values, nulls } = columns.get(SCORE.id)!;
    for (let at = 0; at < rowCount; at++) {
      const score = values[at] as number;
      if (nulls?.[at] || !Number.isFinite(score) || (measure === 'sparse' && score === 0)) continue;
      hits.addresses.push(columns.get(ROW_ADDRESS.id)!.values[at] as number);
      hits.scores.push(measure === 'l2_squared' ? fround(1 / fround(1 + Math.max(score, 0))) : score);
    }
  }
  return hits;
}

/** What a route gives its row of each rank, counted from 0. */
function shares(ranker: Ranker, scores: readonly number[], weight: number): (rank: number) => number {
  if (ranker !== 'weighted_score') return (rank) => weight / (rank + 1 + (ranker === 'rrf' ? RRF_K : 0));
  const least = scores.at(-1)!;
  const range = fround(scores[0]! - least);
  return (rank) => (range > 0 ? weight * fround(fround(scores[rank]! - least) / range) : weight);
}
