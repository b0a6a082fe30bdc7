import { MEASURES, type Measure } from '../distance.ts';
import { columnRef, type Expr } from '../expressions/expr.ts';
import { DOUBLE, FLOAT, FLOAT_ARRAY, INT } from '../types.ts';
import type { SortKey } from './operator.ts';

/**
 * A row's position among all the stored rows of a snapshot, counted bucket by bucket and file by file.
 * It does not depend on the cluster, so it breaks ties and locates the row for a later read.
 */
export const ROW_ADDRESS = columnRef('$row', DOUBLE);

/** What a vector search found for the row, in the distance function's own unit. */
export const DISTANCE = columnRef('$distance', FLOAT);

/** The row's BM25 score, its sparse inner product, or its fused score. Higher is better. */
export const SCORE = columnRef('$score', FLOAT);

export const BY_ADDRESS: SortKey = ascending(ROW_ADDRESS);

export function nearestFirst(measure: Measure, distance: Expr = DISTANCE): SortKey {
  return { expr: distance, descending: MEASURES[measure].nearest === 'desc', nullsFirst: false, nanWithNulls: true };
}

/** In a batch of searches: the position of the query that found the row. */
export const QUERY_NUMBER = columnRef('$query', INT);
/** And that query's vector. */
export const QUERY_VECTOR = columnRef('$vector', FLOAT_ARRAY);

export function ascending(expr: Expr): SortKey {
  return { expr, descending: false, nullsFirst: true, nanWithNulls: false };
}
