import { DISTANCE_FUNCTIONS, MEASURES, type Measure } from '../../core/distance.ts';
import { type Call, callsIn, columnRef, type Expr, sameExpr, substitute } from '../../core/expressions/expr.ts';
import type { SortKey } from '../../core/operators/operator.ts';
import { DISTANCE, nearestFirst } from '../../core/operators/scan-columns.ts';
import { isFloatArray } from '../../core/types.ts';
import { type Plan, type Scan, type Search, type Step, type VectorIndexInfo, withColumns } from '../plan.ts';
import { probeCount, probeMargin, refineFactor, type SearchSettings } from '../search-settings.ts';

const SEARCHABLE_INDEXES = ['ivf-rq', 'ivf-flat'];
const EXACT_DISTANCE = columnRef('$exact', DISTANCE.type);

type TopK = Extract<Step, { kind: 'topK' }>;
type Nearest = Readonly<{ call: Call; column: string; measure: Measure; approximate: boolean; query: Float32Array }>;

/**
 * Answers a nearest-neighbour query with a search: from the column's index if it may, else from its stored vectors.
 *     topK l2_distance_approximate(v, q) limit=10 offset=5   =>   topK $distance limit=10 offset=5
 *       scan items                                                  vectorSearch items.v k=15
 */
export function useVectorSearch(node: Plan, settings: SearchSettings): Plan {
  if (node.kind !== 'project' || node.input.kind !== 'topK' || node.input.input.kind !== 'scan') return node;
  const topK = node.input;
  const scan = node.input.input;
  const nearest = asNearest(topK);
  if (typeof nearest === 'string') {
    const asked = topK.keys.some((key) => callsIn(key.expr).some((call) => DISTANCE_FUNCTIONS.has(call.name)));
    return asked ? { ...node, input: { ...topK, input: { ...scan, indexDeclined: nearest } } } : node;
  }

  const { column, measure, query } = nearest;
  const k = topK.offset + topK.limit;
  const exact: Search = { column, measure, query, k, keepTies: topK.keys.length > 1, index: null };
  const index = usableIndex(nearest, scan, settings);
  let input: Plan;
  let distance = DISTANCE;
  if (typeof index === 'string') {
    input = { ...scan, kind: 'vectorSearch', search: exact, indexDeclined: index };
  } else {
    const search = {
      ...exact,
      index: {
        type: index.type,
        nprobe: probeCount(settings, scan.table, index),
        probeMargin: probeMargin(scan.table),
        bound: settings.bound,
      },
    };
    const factor = refineFactor(settings, scan.table, index);
    input =
      factor === 0
        ? { ...scan, kind: 'vectorSearch', search }
        : reranked(scan, search, factor, nearest, topK.keys.slice(1));
    if (factor > 0) distance = EXACT_DISTANCE;
  }

  const reuse = (expr: Expr): Expr => substitute(expr, (part) => (sameExpr(part, nearest.call) ? distance : undefined));
  return {
    kind: 'project',
    outputs: node.outputs.map(({ id, expr }) => ({ id, expr: reuse(expr) })),
    input: { ...topK, input, keys: topK.keys.map((key) => ({ ...key, expr: reuse(key.expr) })) },
  };
}

/**
 * Backends compute the true distance of their candidates, but the cut to k * factor by estimate is made again after
 * the gather. Otherwise more backends would mean more candidates, and other rows.
 */
function reranked(
  scan: Scan,
  search: Search,
  factor: number,
  { call, measure }: Nearest,
  laterKeys: readonly SortKey[],
): Plan {
  const k = Math.min(Math.ceil(search.k * factor), Number.MAX_SAFE_INTEGER);
  const candidates = withColumns({ ...scan, kind: 'vectorSearch', search: { ...search, k } }, [
    { id: EXACT_DISTANCE.id, expr: call },
  ]);
  return { kind: 'topK', input: candidates, keys: [nearestFirst(measure), ...laterKeys], limit: k, offset: 0 };
}

/** The search that the sort amounts to, or why it is none. */
function asNearest({ keys, limit }: TopK): Nearest | string {
  const { expr: call, descending, nullsFirst } = keys[0]!;
  const distance = call.kind === 'call' && DISTANCE_FUNCTIONS.get(call.name);
  if (!distance) return 'the first sort key is not a distance function alone';
  const [column, query] = call.args;
  if (column?.kind !== 'column' || !isFloatArray(column.type)) return 'the distance is not from a FLOAT vector column';
  if (query?.kind !== 'literal') return 'the query vector is not a constant';
  if (!(query.value instanceof Float32Array) || query.value.length === 0) return 'the query vector is NULL or empty';
  if (limit === Number.POSITIVE_INFINITY) return 'there is no LIMIT';
  if (descending !== (MEASURES[distance.measure].nearest === 'desc')) return 'the query asks for the farthest rows';
  if (nullsFirst) return 'NULLS FIRST asks for the rows without a vector';
  return { call, column: column.id, query: query.value, ...distance };
}

/** The index that can serve the search, or why none can. */
function usableIndex(
  { call, column, measure, approximate, query }: Nearest,
  scan: Scan,
  settings: SearchSettings,
): VectorIndexInfo | string {
  if (!approximate) return `${call.name} is an exact function`;
  if (!settings.useIndex) return 'use_vector_index is off';
  const index = scan.table.vectorIndexes.find((each) => each.column === column);
  if (!index) return `${column} has no vector index`;
  if (!SEARCHABLE_INDEXES.includes(index.type)) return `${index.type} indexes are not supported`;
  const { metric } = MEASURES[measure];
  if (index.metric !== metric) return `the index ranks by ${index.metric}, the query by ${metric}`;
  let squaredNorm = 0;
  for (let at = 0; at < query.length; at++) squaredNorm += query[at]! * query[at]!;
  if (!Number.isFinite(Math.fround(squaredNorm))) return 'the length of the query vector is not finite';
  if (metric === 'cosine' && Math.fround(squaredNorm) === 0) return 'a zero query vector has no direction';
  // The filter would test exact values while the result showed estimates, some of them outside the range.
  if (scan.filter && callsIn(scan.filter).some((each) => sameExpr(each, call)))
    return 'the filter bounds the same distance';
  return index;
}
