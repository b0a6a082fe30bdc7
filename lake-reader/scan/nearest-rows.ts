import type { Batch, ColumnId } from '../../core/columns/batch.ts';
import { mapConcurrently } from '../../core/concurrency.ts';
import type { Expr } from '../../core/expressions/expr.ts';
import { ROW_ADDRESS } from '../../core/operators/scan-columns.ts';
import { addReadStats, emptyReadStats, type ReadStats } from '../../core/read-stats.ts';
import type { Hits, SearchRequest } from '../search/request.ts';
import type { VectorSearcher } from '../search/searcher.ts';
import { SharedThreshold } from '../search/shared-threshold.ts';
import { filesAtOnce } from '../storage/storage.ts';
import { candidateBatch, candidatesOf, type PlacedPart, rowsWithoutVector, withoutSurplus } from './candidates.ts';
import type { Lake } from './data-file-reader.ts';
import { fetchRows } from './fetch.ts';
import { filterKey } from './filter-key.ts';
import type { PlacedView } from './rows.ts';
import { type BucketParts, divideBucket, partsBytes } from './search-sources.ts';

/** What the searches of a batch have in common. */
export type BatchRequest = Omit<SearchRequest, 'sources' | 'query' | 'sharedThreshold'> &
  Readonly<{
    column: string;
    useIndex: boolean;
    filter: Expr | null;
    columns: readonly ColumnId[];
    /** Return every row that ties with the k-th, for a further sort key to decide. Otherwise the address decides. */
    keepTies: boolean;
  }>;

export interface PreparedSearch {
  /**
   * The k nearest rows, in no order, with their distances and addresses; null if there are none.
   * A `sharedThreshold` serves one vector only.
   */
  nearest(query: Float32Array, sharedThreshold?: SharedArrayBuffer | null): Promise<Batch | null>;
}

/** Looks the buckets' masks and sources up once, for any number of query vectors. */
export async function prepareSearch(
  lake: Lake,
  searcher: VectorSearcher,
  views: readonly PlacedView[],
  request: BatchRequest,
  stats: ReadStats,
): Promise<PreparedSearch> {
  const { parts, touched } = await partsOf(lake, views, request, stats);
  const sources = parts.flatMap(({ part }) => part.source ?? []);
  const { measure, k, columns, keepTies } = request;

  const nearest: PreparedSearch['nearest'] = async (query, sharedThreshold = null) => {
    addReadStats(stats, touched);
    const hits = await searcher.search({ sources, ...request, query, sharedThreshold }, stats);
    const found = candidatesOf(hits, parts);
    const candidates = candidateBatch(
      hits.rows.length > k && !keepTies ? withoutSurplus(found, measure, k) : found,
      fillers(hits, parts, request, sharedThreshold),
    );
    if (candidates.rowCount === 0) return null;
    if (columns.length === 0) return candidates;
    const addresses = candidates.columns.get(ROW_ADDRESS.id)!.values as Float64Array;
    const fetched = await fetchRows(lake, views, addresses, columns, stats);
    return { rowCount: candidates.rowCount, columns: new Map([...fetched, ...candidates.columns]) };
  };
  return { nearest };
}

/** The parts that have a source come first. */
async function partsOf(
  lake: Lake,
  views: readonly PlacedView[],
  { column, useIndex, filter: condition }: BatchRequest,
  stats: ReadStats,
): Promise<Readonly<{ parts: PlacedPart[]; touched: ReadStats }>> {
  const filter = condition && { condition, key: filterKey(condition) };
  const cache = filter ? lake.cache.perFilter : lake.cache;
  const searched: PlacedPart[] = [];
  const withoutSource: PlacedPart[] = [];
  const touched = emptyReadStats();
  const keyOf = ({ view }: PlacedView): string => `${view.key}\0${column}\0${useIndex}\0${filter?.key ?? ''}`;
  const known = views.map((placed) => cache.peek<BucketParts>(keyOf(placed)));
  const divisions = known.includes(undefined)
    ? await mapConcurrently(views, filesAtOnce(lake.storage, views[0]!.view.files[0]?.file.path), (placed) =>
        cache.get(
          keyOf(placed),
          () => divideBucket(lake, placed.view, { column, useIndex, filter }, stats),
          partsBytes,
        ),
      )
    : (known as BucketParts[]);
  divisions.forEach((divided, at) => {
    addReadStats(touched, divided.touched);
    for (const part of divided.parts)
      (part.source ? searched : withoutSource).push({ part, firstRow: views[at]!.firstRow });
  });
  return { parts: searched.concat(withoutSource), touched };
}

/** The rows without a distance that fill a short result up to k. */
function fillers(
  hits: Hits,
  parts: readonly PlacedPart[],
  { k, range, keepTies }: BatchRequest,
  sharedThreshold: SharedArrayBuffer | null,
): Float64Array | null {
  const missing = k - hits.rows.length;
  // Once any thread has k rows with a distance, a short result means only that the rest are farther.
  if (missing <= 0 || range || (sharedThreshold && new SharedThreshold(sharedThreshold).isSet)) return null;
  const addresses = rowsWithoutVector(hits, parts);
  return keepTies ? addresses : addresses.subarray(0, Math.min(missing, addresses.length));
}
