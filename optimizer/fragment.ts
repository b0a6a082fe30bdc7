import type { Batch, ColumnId } from '../core/columns/batch.ts';
import type { ColumnRef, Expr } from '../core/expressions/expr.ts';
import type { Operator } from '../core/operators/operator.ts';
import type { ReadStats } from '../core/read-stats.ts';
import type { Plan, Search } from './plan.ts';

/** The part of a plan that backends run: a scan or a search, then operators. */
export type Fragment = Readonly<{
  columns: readonly ColumnId[];
  filter: Expr | null;
  search: Search | null;
  operators: readonly Operator[];
  outputs: readonly ColumnRef[];
}>;

/** A plan as a source and the operators above it, first to last. A gather counts as a source. */
export function pipelineOf(plan: Plan): { source: Exclude<Plan, Operator>; operators: Operator[] } {
  if (!('input' in plan) || plan.kind === 'gather') return { source: plan, operators: [] };
  const { input, ...operator } = plan;
  const pipeline = pipelineOf(input);
  pipeline.operators.push(operator);
  return pipeline;
}

/** A bucket to read, by the key of its document. */
export type UnitRef = Readonly<{
  key: string;
  /** The address of its first row. */
  firstRow: number;
  /** Its place among the table's buckets on this backend. It pins the bucket to a thread, whatever a query prunes. */
  slot: number;
}>;

/**
 * One backend's share of a query. The table and its buckets are JSON documents named by a hash of their text.
 * A backend that lacks one answers UNKNOWN_SCAN_UNIT, and the frontend then sends the request again with `documents`.
 */
export type FragmentRequest = Readonly<{
  fragment: Fragment;
  table: string;
  /** In address order. */
  units: readonly UnitRef[];
  documents?: ReadonlyMap<string, string>;
  /** The rows in the units of all backends. */
  totalRows: number;
  memoryLimit: number;
}>;

/** Over HTTP a request is in V8's serialization format, which keeps bigints, typed arrays and NaN. */
export const FRAGMENT_PATH = '/internal/v1/fragment';
export const FRAGMENT_CONTENT_TYPE = 'application/vnd.grebe.fragment';

export type FragmentStats = ReadStats;

/** Runs fragments, in this process or over the network. */
export interface Backend {
  /** Names the backend for placement and in errors. */
  readonly name: string;
  /**
   * Batches come in address order unless the fragment sorts them. `stats` is complete once they end.
   * Ending early, or aborting `signal`, stops the work.
   */
  run(request: FragmentRequest, stats: FragmentStats, signal: AbortSignal): AsyncIterable<Batch>;
  isReady(): Promise<boolean>;
  close(): Promise<void>;
}
