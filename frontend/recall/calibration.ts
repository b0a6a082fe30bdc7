import { hash } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { LRUCache } from 'lru-cache';
import { unlessAborted } from '../../core/concurrency.ts';
import type { Measure } from '../../core/distance.ts';
import { GrebeError } from '../../core/errors.ts';
import { QueryMemory } from '../../core/memory.ts';
import { rowsIn, type Segment } from '../../lake-reader/table/scan-unit.ts';
import type { SearchSettings } from '../../optimizer/search-settings.ts';
import type { PlacedTable } from '../cluster/placed-table.ts';
import type { Context } from '../context.ts';
import { resolveSettings } from '../settings.ts';
import { ALL_LISTS, CALIBRATED_K, type GridPoint, MOST_QUERIES, measureGrid } from './recall-grid.ts';
import { ColumnSearches } from './searches.ts';

export type RecallWanted = Readonly<{ column: string; measure: Measure; k: number; target: number }>;

const EXACT: Partial<SearchSettings> = { useIndex: false };
/** Segments with less than this share of the largest one's rows come and go without a new calibration. */
const LARGE_SEGMENT_SHARE = 1 / 8;
/** Each query costs an exact search. A large table gets as many as read this many vector elements in all. */
const ELEMENT_BUDGET = 2e10;
const FEWEST_QUERIES = 32;
/** Re-ranking a row costs about as much as scanning this many in an index. */
const RERANK_COST = 200;
/** The k at which choices are compared, since one choice serves every k. */
const TYPICAL_K = 100;

/** Cheapest choice first. Segment paths hold a UUID, so a key cannot mean two things, even in two warehouses. */
const calibrations = new LRUCache<string, GridPoint[] | Promise<GridPoint[]>>({ max: 256 });
/** By column; null for one without a segment. */
const keys = new WeakMap<PlacedTable, Map<string, string | null>>();

/** The cheapest settings that reach a recall. The first call for an index measures it, and later ones look that up. */
export async function calibratedSettings(
  context: Context,
  table: PlacedTable,
  { column, measure, k, target }: RecallWanted,
): Promise<Partial<SearchSettings>> {
  if (target === 1) return EXACT;
  const key = keyOf(table, column);
  if (key === null) return {};
  const known = calibrations.get(key) ?? begin(key, context, table, column, measure);
  const points = known instanceof Promise ? await waitFor(known, context, table) : known;
  const point = points.find(({ recall }) => recall >= target);
  if (!point) return EXACT;
  // The lists that hold the k nearest rows grow more slowly than k, so this errs on the side of recall.
  const nprobe = Math.min(Math.ceil(point.nprobe * Math.max(k / CALIBRATED_K, 1)), ALL_LISTS);
  return { nprobe, refineFactor: point.refineFactor };
}

function begin(
  key: string,
  context: Context,
  table: PlacedTable,
  column: string,
  measure: Measure,
): Promise<GridPoint[]> {
  // Other queries wait for it too, so it takes neither the settings nor the fate of this one.
  const cancel = new AbortController();
  const settings = resolveSettings();
  const memory = new QueryMemory(settings.exec_mem_limit);
  setMaxListeners(0, cancel.signal);
  const calibration = calibrate({ ...context, settings, memory, cancel }, table, column, measure).finally(() =>
    memory.close(),
  );
  calibrations.set(key, calibration);
  calibration.then(
    (points) => calibrations.set(key, points),
    (error) => {
      calibrations.delete(key);
      cancel.abort(error);
    },
  );
  return calibration;
}

function waitFor(calibration: Promise<GridPoint[]>, { cancel }: Context, table: PlacedTable): Promise<GridPoint[]> {
  return unlessAborted(calibration, cancel.signal).catch((error: unknown) => {
    if (!(error instanceof GrebeError && error.code === 'QUERY_TIMEOUT')) throw error;
    const problem = `The index of ${table.state.name} is still being calibrated for recall_target.`;
    throw new GrebeError('QUERY_TIMEOUT', `${problem} Ask again shortly, or raise query_timeout.`);
  });
}

async function calibrate(context: Context, table: PlacedTable, column: string, measure: Measure): Promise<GridPoint[]> {
  const searches = new ColumnSearches(context, table, column, measure);
  const vectors = await searches.sample(MOST_QUERIES);
  const affordable = ELEMENT_BUDGET / (rowsIn(table.select(undefined)) * (vectors[0]?.length ?? 1));
  const grid = await measureGrid(searches, vectors.slice(0, Math.max(affordable, FEWEST_QUERIES)));
  // An index of n rows has about √n lists.
  const rowsPerProbe = segmentsOf(table, column).reduce((sum, { vectorCount }) => sum + Math.sqrt(vectorCount), 0);
  const cost = ({ nprobe, refineFactor }: GridPoint): number =>
    nprobe * rowsPerProbe + refineFactor * TYPICAL_K * RERANK_COST;
  return grid.sort((a, b) => cost(a) - cost(b));
}

function keyOf(table: PlacedTable, column: string): string | null {
  if (!keys.has(table)) keys.set(table, new Map());
  const byColumn = keys.get(table)!;
  if (!byColumn.has(column)) {
    const segments = segmentsOf(table, column);
    const largest = segments.reduce((most, { vectorCount }) => Math.max(most, vectorCount), 0);
    const large = segments.filter(({ vectorCount }) => vectorCount >= largest * LARGE_SEGMENT_SHARE);
    byColumn.set(column, largest === 0 ? null : hash('sha256', large.map(({ path }) => path).join('\n')));
  }
  return byColumn.get(column)!;
}

function segmentsOf(table: PlacedTable, column: string): Segment[] {
  const fieldId = table.state.schema.fields.find((field) => field.name === column)?.id;
  return table.select(undefined).flatMap(({ unit }) => unit.segments.filter((segment) => segment.fieldId === fieldId));
}
