import type { Batch, ColumnId } from '../core/columns/batch.ts';
import type { Column } from '../core/columns/column.ts';
import { type ColumnRef, columnRef, type Expr } from '../core/expressions/expr.ts';
import type { ColumnWords, Scoring, WordCounts } from '../core/expressions/matches.ts';
import type { Operator } from '../core/operators/operator.ts';
import type { Probe } from '../core/operators/run.ts';
import type { ReadStats } from '../core/read-stats.ts';
import { DOUBLE } from '../core/types.ts';
import type { Fusion, Route, Search, TableRead } from './plan.ts';

export type SearchSource = Readonly<{
  kind: 'search';
  search: Search;
  /** How many hits to keep. It may be below the search's k, which still decides how widely to probe. */
  limit: number;
  /** The vectors of a batch. */
  queries: Column | null;
}>;

/** The best rows by the fragment's `scoring`. */
export type TermSource = Readonly<{ kind: 'terms' }> & Pick<Search, 'k' | 'keepTies'>;

/** A whole hybrid search. The fragment's `columns` are read for the fused winners. */
export type FusionSource = Omit<Fusion, 'routes'> &
  Readonly<{ routes: readonly (Omit<Route, 'plan'> & Readonly<{ fragment: Fragment }>)[] }>;

/** Each task gives its buckets' `WordCounts`, as a run of rows in the column `$count`. */
export type WordCountSource = Readonly<{ kind: 'wordCounts' }> & ColumnWords;
export const WORD_COUNT = columnRef('$count', DOUBLE);

/** The part of a plan that backends run: a read of some columns, then operators. */
export type Fragment = Readonly<{
  source:
    | Readonly<{ kind: 'scan' }>
    | SearchSource
    | TermSource
    | FusionSource
    | WordCountSource
    /** The rows at these addresses, in this order. A take stands for a scan, so it leaves out the deleted ones. */
    | Readonly<{ kind: 'fetch'; addresses: Float64Array; isTake?: boolean }>;
  columns: readonly ColumnId[];
  filter: Expr | null;
  operators: readonly (Operator | Probe)[];
  outputs: readonly ColumnRef[];
  scoring?: Scoring;
  /** The snapshot's statistics for each scored column. Without them, one task reads every bucket and counts for itself. */
  wordCounts?: readonly WordCounts[];
}>;

export function fragmentOf(
  read: TableRead,
  operators: Fragment['operators'],
  outputs: readonly ColumnRef[],
  queries: Column | null,
): Fragment {
  return {
    source: sourceOf(read, queries),
    columns: read.columns,
    filter: read.filter,
    operators,
    outputs,
    ...(read.scoring && { scoring: read.scoring }),
  };
}

function sourceOf(read: TableRead, queries: Column | null): Fragment['source'] {
  if (read.kind === 'termSearch') return { kind: 'terms', k: read.k, keepTies: read.keepTies };
  return read.kind === 'scan'
    ? { kind: 'scan' }
    : { kind: 'search', search: read.search, limit: read.search.k, queries };
}

/** A search over less than this ends before a second thread would have paid for its messages. */
const SPLIT_FLOATS = { index: 200e6, exact: 4e6 };
const SPLIT_TERM_ROWS = 500_000;

/** Whether a backend makes one task of a search over that many stored rows, however many buckets hold them. */
export function isSmallSearch(source: Fragment['source'], storedRows: number): boolean {
  if (source.kind !== 'search') return storedRows < SPLIT_TERM_ROWS;
  const { search, queries } = source;
  const dimension = search.query?.length ?? queries!.offsets[1]! - queries!.offsets[0]!;
  return dimension * storedRows < SPLIT_FLOATS[search.index ? 'index' : 'exact'];
}

/** Whether operators give back far fewer rows than they read, and in no particular order. */
export function reduces(operators: Fragment['operators']): boolean {
  return operators.some(({ kind }) => kind === 'aggregate' || kind === 'topK');
}

/** A bucket to read, by the key of its document. */
export type UnitRef = Readonly<{
  key: string;
  /** The address of its first row. */
  firstRow: number;
  /** Names the bucket in every snapshot, so that it keeps its backend and its thread. */
  bucket: number;
}>;

/**
 * One backend's share of a query. The table and its buckets are JSON documents named by a hash of their text.
 * A backend that lacks one answers UNKNOWN_SCAN_UNIT, and the frontend then sends the request again with `documents`.
 */
export type FragmentRequest = Readonly<{
  queryId: string;
  fragment: Fragment;
  table: string;
  /** In address order. */
  units: readonly UnitRef[];
  documents?: ReadonlyMap<string, string>;
  /** The rows in the units of all backends. */
  totalRows: number;
  memoryLimit: number;
  /** The setting `batch_rows`. */
  batchRows: number | null;
}>;

/** Over HTTP a request is in V8's serialization format, which keeps bigints, typed arrays and NaN. */
export const FRAGMENT_PATH = '/internal/v1/fragment';
export const STATUS_PATH = '/internal/v1/status';
export const FRAGMENT_CONTENT_TYPE = 'application/vnd.grebe.fragment';

/** A backend's answer to a health check. */
export type BackendStatus = Readonly<{
  host: string;
  startedMillis: number;
  threads: number;
  /** Running or waiting for a thread. */
  tasks: number;
  residentBytes: number;
  queryBytes: number;
  cacheHits: number;
  cacheMisses: number;
}>;

/** Runs fragments, in this process or over the network. */
export interface Backend {
  /** Names the backend for placement and in errors. */
  readonly name: string;
  /** Whether a request crosses the network, which the cost model weighs. */
  readonly remote: boolean;
  /** Whether its name is an address from DNS. */
  readonly isDiscovered?: boolean;
  /**
   * Batches come in address order unless the fragment sorts or fetches them. `stats` is complete once they end.
   * Ending early, or aborting `signal`, stops the work.
   */
  run(request: FragmentRequest, stats: ReadStats, signal: AbortSignal): AsyncIterable<Batch>;
  status(signal?: AbortSignal): Promise<BackendStatus>;
  close(): Promise<void>;
}
