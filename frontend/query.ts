import type { Batch } from '../core/columns/batch.ts';
import { GrebeError } from '../core/errors.ts';
import { type BatchStream, runOperators } from '../core/operators/run.ts';
import type { Field } from '../core/types.ts';
import type { TableState } from '../lake-reader/table/warehouse.ts';
import { explain } from '../optimizer/explain.ts';
import { type Fragment, pipelineOf } from '../optimizer/fragment.ts';
import { optimize } from '../optimizer/optimize.ts';
import { outputsOf, type Plan, type Scan, type TableInfo, type VectorSearch } from '../optimizer/plan.ts';
import { gather } from './cluster/gather.ts';
import type { PlacedTable, PlacedUnit } from './cluster/placed-table.ts';
import type { Context } from './context.ts';
import { emptyStats, type QueryStats, type Result, textResult } from './result.ts';
import { searchSettings } from './settings.ts';
import { bindQuery } from './sql/bind.ts';
import type * as syntax from './sql/syntax.ts';

/** What backends are to read, and what they are to do with it. */
type TableRead = Readonly<{
  table: PlacedTable;
  units: readonly PlacedUnit[];
  fragment: Fragment;
  ranksByDistance: boolean;
}>;

/** An optimized plan, pinned to one snapshot. */
type Query = Readonly<{ plan: Plan; columns: readonly Field[] }>;

export type PlannedQuery = Query & Readonly<{ read: TableRead | null }>;

/** Resolves a query's table for the binder, and remembers at which snapshot, so as to plan the query over the same one. */
export class QueryPlanner {
  readonly #context: Context;
  #table: PlacedTable | null = null;

  constructor(context: Context) {
    this.#context = context;
  }

  readonly resolve = async (name: syntax.TableName): Promise<TableInfo> => {
    const { catalog, database } = this.#context;
    const { info, placed } = catalog.prepare(await catalog.state(name, database));
    this.#table = placed;
    return info;
  };

  plan(bound: Query): PlannedQuery {
    return planOver(this.#context, bound, this.#table);
  }
}

export async function planQuery(context: Context, query: syntax.Query): Promise<PlannedQuery> {
  const planner = new QueryPlanner(context);
  return planner.plan(await bindQuery(query, planner.resolve));
}

export function planOver({ settings }: Context, bound: Query, table: PlacedTable | null): PlannedQuery {
  const plan = optimize(bound.plan, searchSettings(settings));
  const { source } = pipelineOf(plan);
  return { plan, columns: bound.columns, read: source.kind === 'gather' ? readOf(source.input, table!) : null };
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

export function runQuery(context: Context, { plan, columns, read }: PlannedQuery): Result {
  const stats = statsOf(read);
  const memoryLimit = context.settings.exec_mem_limit;
  const source = read
    ? gather(context.backends, { ...read, memoryLimit, stats, signal: context.cancel.signal })
    : [{ rowCount: 1, columns: new Map() }];
  const batches = runOperators(pipelineOf(plan).operators, source, memoryLimit);
  return { columns, stats, batches: supervised(context, batches, read?.table.state) };
}

async function* supervised(
  { catalog, settings, cancel }: Context,
  batches: BatchStream,
  table: TableState | undefined,
): AsyncIterable<Batch> {
  const seconds = settings.query_timeout;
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
  } catch (thrown) {
    const error = table ? await catalog.warehouse.explainMissingFile(table, thrown) : thrown;
    // Stops the backends that have not failed.
    cancel.abort(error);
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
