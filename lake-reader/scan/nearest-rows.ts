import type { Batch, ColumnId } from '../../core/columns/batch.ts';
import { fixedColumn } from '../../core/columns/column.ts';
import type { DistanceRange } from '../../core/distance.ts';
import { BY_ADDRESS, DISTANCE, nearestFirst, ROW_ADDRESS } from '../../core/operators/scan-columns.ts';
import { sortBatch } from '../../core/operators/sort.ts';
import type { ReadStats } from '../../core/read-stats.ts';
import type { Hits, SearchRequest } from '../search/request.ts';
import type { VectorSearcher } from '../search/searcher.ts';
import { SharedThreshold } from '../search/shared-threshold.ts';
import type { Lake } from './data-file-reader.ts';
import { filterKey } from './filter-key.ts';
import { fetchRows, lastStartingBy, type PlacedView } from './rows.ts';
import { type BucketPart, divideBucket, type PartsRequest } from './search-sources.ts';

export type NearestRequest = PartsRequest &
  Omit<SearchRequest, 'sources'> &
  Readonly<{
    columns: readonly ColumnId[];
    range: DistanceRange | null;
    widthK: number;
    /** Return every row that ties with the k-th, for a further sort key to decide. Otherwise the address decides. */
    keepTies: boolean;
  }>;

export interface PreparedSearch {
  /** What `nearestRows` gives for this vector. A `sharedThreshold` serves one vector only. */
  nearest(query: Float32Array, sharedThreshold?: SharedArrayBuffer | null): Promise<Batch | null>;
}

/** A part, and the address of its bucket's first row. */
type PlacedPart = Readonly<{ part: BucketPart; firstRow: number }>;

/** Roughly what a part occupies, beside its mask. */
const PART_BYTES = 500;

/** The k nearest rows of these buckets with their distances and addresses; null if no row passes the filter. */
export async function nearestRows(
  lake: Lake,
  searcher: VectorSearcher,
  views: readonly PlacedView[],
  request: NearestRequest,
  stats: ReadStats,
): Promise<Batch | null> {
  const search = await prepareSearch(lake, searcher, views, request, stats);
  return search.nearest(request.query, request.sharedThreshold);
}

/** Looks the buckets' masks and sources up once, for any number of query vectors. */
export async function prepareSearch(
  lake: Lake,
  searcher: VectorSearcher,
  views: readonly PlacedView[],
  request: Omit<NearestRequest, 'query' | 'sharedThreshold'>,
  stats: ReadStats,
): Promise<PreparedSearch> {
  const key = request.filter ? filterKey(request.filter) : '';
  const placed: PlacedPart[] = [];
  for (const { view, firstRow } of views) {
    const { parts, vectorBytes } = await lake.cache.get(
      `${view.key}\0${request.column}\0${request.useIndex}\0${key}`,
      () => divideBucket(lake, view, request),
      (divided) => divided.parts.reduce((sum, part) => sum + PART_BYTES + 2 * (part.allowed?.words.byteLength ?? 0), 0),
    );
    stats.vectorBytesRead += vectorBytes;
    for (const part of parts) placed.push({ part, firstRow });
  }
  return {
    nearest: (query, sharedThreshold = null) =>
      searchParts(lake, searcher, views, placed, { ...request, query, sharedThreshold }, stats),
  };
}

async function searchParts(
  lake: Lake,
  searcher: VectorSearcher,
  views: readonly PlacedView[],
  placed: readonly PlacedPart[],
  request: NearestRequest,
  stats: ReadStats,
): Promise<Batch | null> {
  const searched = placed.filter(({ part }) => part.source !== null);
  const hits = await searcher.search({ ...request, sources: searched.map(({ part }) => part.source!) });

  const found = addressesOf(hits, searched);
  // Once any thread has k rows with a distance, a short result means only that the rest are farther.
  const missing =
    request.sharedThreshold && new SharedThreshold(request.sharedThreshold).isSet ? 0 : request.k - found.length;
  const withoutVector =
    missing > 0 ? otherRows(placed, found, request.keepTies ? Number.POSITIVE_INFINITY : missing) : [];
  let candidates = candidateBatch(found, hits.distances, withoutVector);
  if (candidates.rowCount === 0) return null;
  if (candidates.rowCount > request.k && !request.keepTies) {
    candidates = sortBatch(candidates, [nearestFirst(request.measure), BY_ADDRESS], request.k);
  }
  const addresses = candidates.columns.get(ROW_ADDRESS.id)!.values as Float64Array;
  const fetched = await fetchRows(lake, views, addresses, request.columns, stats);
  return { rowCount: candidates.rowCount, columns: new Map([...fetched, ...candidates.columns]) };
}

function addressOf({ part, firstRow }: PlacedPart, row: number): number {
  const span = part.spans.length === 1 ? part.spans[0]! : lastStartingBy(part.spans, row);
  return firstRow + span.bucketRow + row - span.firstRow;
}

function addressesOf({ sources, rows }: Hits, parts: readonly PlacedPart[]): Float64Array {
  const addresses = new Float64Array(rows.length);
  for (let at = 0; at < rows.length; at++) addresses[at] = addressOf(parts[sources[at]!]!, rows[at]!);
  return addresses;
}

/**
 * The first `limit` allowed rows that the search did not return. A search that comes back short has seen every vector,
 * so these are the rows without one, found without reading the column.
 */
function otherRows(parts: readonly PlacedPart[], found: Float64Array, limit: number): Float64Array {
  const allowedRows = parts.reduce((sum, { part }) => sum + (part.allowed?.count ?? part.rowCount), 0);
  if (allowedRows === found.length) return new Float64Array(0);
  const all = new Float64Array(allowedRows);
  let filled = 0;
  for (const placed of parts) {
    const { allowed, rowCount } = placed.part;
    for (let row = 0; row < rowCount; row++) if (allowed?.has(row) ?? true) all[filled++] = addressOf(placed, row);
  }
  const taken = found.slice().sort();
  let skipped = 0;
  all.sort();
  for (let at = 0; at < allowedRows; at++) {
    if (all[at] === taken[skipped]) skipped++;
    else all[at - skipped] = all[at]!;
  }
  return all.subarray(0, Math.min(limit, allowedRows - skipped));
}

function candidateBatch(found: Float64Array, distances: Float32Array, withoutVector: ArrayLike<number>): Batch {
  const rowCount = found.length + withoutVector.length;
  const addresses = new Float64Array(rowCount);
  addresses.set(found);
  addresses.set(withoutVector, found.length);
  const values = new Float32Array(rowCount);
  values.set(distances);
  const nulls = withoutVector.length > 0 ? new Uint8Array(rowCount).fill(1, found.length) : null;
  const columns = new Map([
    [DISTANCE.id, fixedColumn(DISTANCE.type, values, nulls)],
    [ROW_ADDRESS.id, fixedColumn(ROW_ADDRESS.type, addresses)],
  ]);
  return { rowCount, columns };
}
