import type { Batch } from '../core/columns/batch.ts';
import { GrebeError } from '../core/errors.ts';
import { type BatchStream, runOperators } from '../core/operators/run.ts';
import type { Field } from '../core/types.ts';
import { explain } from '../optimizer/explain.ts';
import { type Backend, type Fragment, pipelineOf } from '../optimizer/fragment.ts';
import { optimize } from '../optimizer/optimize.ts';
import { outputsOf, type Plan, type Scan, type VectorSearch } from '../optimizer/plan.ts';
import type { Catalog } from './catalog.ts';
import { gather } from './cluster/gather.ts';
import type { PlacedTable, PlacedUnit } from './cluster/placed-table.ts';
import { emptyStats, type QueryStats, type Result, textResult } from './result.ts';
import { type Settings, searchSettings } from './settings.ts';
import { bindQuery } from './sql/bind.ts';
import type { Query } from './sql/syntax.ts';

/** What backends are to read, and what they are to do with it. */
type TableRead = Readonly<{
  table: PlacedTable;
  units: readonly PlacedUnit[];
  fragment: Fragment;
  ranksByDistance: boolean;
}>;

/** An optimized plan, pinned to one snapshot. */
export type PlannedQuery = Readonly<{
  plan: Plan;
  columns: readonly Field[];
  read: TableRead | null;
  settings: Settings;
}>;

export async function planQuery(
  catalog: Catalog,
  query: Query,
  database: string,
  settings: Settings,
): Promise<PlannedQuery> {
  let table: PlacedTable | undefined;
  const bound = await bindQuery(query, async (name) => {
    const { info, placed } = await catalog.table(name, database);
    table = placed;
    return info;
  });
  const plan = optimize(bound.plan, searchSettings(settings));
  const { source } = pipelineOf(plan);
  return {
    plan,
    columns: bound.columns,
    settings,
    read: source.kind === 'gather' ? readOf(source.input, table!) : null,
  };
}

function readOf(onBackends: Plan, table: PlacedTable): TableRead {
  const { source, operators } = pipelineOf(onBackends);
  const scan = source as Scan | VectorSearch;
  const search = scan.kind === 'vectorSearch' ? scan.search : null;
  const fragment = { columns: scan.columns, filter: scan.filter, search, operators, outputs: outputsOf(onBackends) };
  return {
    table,
    units: table.select(scan.partitionFilter),
    fragment,
    ranksByDistance: search !== null || scan.indexDeclined !== undefined,
  };
}

function statsOf(read: TableRead | null): QueryStats {
  if (!read) return emptyStats();
  const { table, units, fragment } = read;
  const usesIndex = fragment.search?.index && table.indexedRows(units, fragment.search.column) > 0;
  return {
    ...emptyStats(),
    snapshotId: table.state.snapshot?.id ?? null,
    search: usesIndex ? 'index' : read.ranksByDistance ? 'exact' : 'none',
    backends: new Set(units.map((unit) => unit.owner)).size,
  };
}

export function explainQuery({ plan, read }: PlannedQuery): Result {
  const lines = explain(plan, read?.table.summarize(read.units, read.fragment.search?.column) ?? null);
  return {
    ...textResult(
      ['Explain String'],
      lines.map((line) => [line]),
    ),
    stats: { ...statsOf(read), backends: 0 },
  };
}

export function runQuery(query: PlannedQuery, backends: readonly Backend[], cancel: AbortController): Result {
  const { plan, columns, read, settings } = query;
  const stats = statsOf(read);
  const memoryLimit = settings.exec_mem_limit;
  const source = read
    ? gather(backends, { ...read, memoryLimit, stats, signal: cancel.signal })
    : [{ rowCount: 1, columns: new Map() }];
  const batches = runOperators(pipelineOf(plan).operators, source, memoryLimit);
  return { columns, stats, batches: withinTimeout(batches, settings.query_timeout, cancel) };
}

async function* withinTimeout(batches: BatchStream, seconds: number, cancel: AbortController): AsyncIterable<Batch> {
  const timer = setTimeout(() => {
    cancel.abort(
      new GrebeError('QUERY_TIMEOUT', `The query ran for more than ${seconds} s. Narrow it, or raise query_timeout.`),
    );
  }, seconds * 1000);
  try {
    for await (const batch of batches) {
      cancel.signal.throwIfAborted();
      yield batch;
    }
  } catch (error) {
    // Stops the backends that have not failed.
    cancel.abort(error);
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
