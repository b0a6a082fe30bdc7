import { LRUCache } from 'lru-cache';
import { concatBatches } from '../../core/columns/batch.ts';
import { unlessAborted } from '../../core/concurrency.ts';
import { type ColumnWords, type WordCounts, wordsByColumn } from '../../core/expressions/matches.ts';
import { MiB } from '../../core/limits.ts';
import { collect } from '../../core/operators/run.ts';
import { type Fragment, isSmallSearch, WORD_COUNT } from '../../optimizer/fragment.ts';
import type { Gather, TableRead } from '../../optimizer/plan.ts';
import type { PlacedTable } from '../cluster/placed-table.ts';
import type { Execution } from './execution.ts';
import { ask, type Share, sharesOf } from './request.ts';

const ENTRY_BYTES = 100;
/** By snapshot, column and word. Those of old snapshots age out. */
let known: LRUCache<string, number> | undefined;
const snapshotNumbers = new WeakMap<PlacedTable, number>();
let snapshotsMet = 0;

/** Whether one task searches the whole snapshot, and so can count for itself. */
export function countsItself({ source }: Fragment, shares: readonly Share[]): boolean {
  if (source.kind !== 'terms' || shares.length > 1) return false;
  const { units, table, totalRows } = shares[0]!;
  return units.length === table.select(undefined).length && (units.length === 1 || isSmallSearch(source, totalRows));
}

/** BM25's statistics for each scored column, over every bucket of the snapshot, whichever the query prunes. */
export function snapshotCounts(
  execution: Execution,
  gather: Gather,
  { table, scoring }: TableRead,
): Promise<WordCounts[]> {
  const placed = execution.context.catalog.placed(table);
  const columns = scoring?.kind === 'bm25' ? wordsByColumn(scoring.matches) : [];
  const counts = Promise.all(columns.map((sought) => columnCounts(execution, gather, placed, sought)));
  return unlessAborted(counts, execution.context.cancel.signal);
}

async function columnCounts(
  execution: Execution,
  gather: Gather,
  table: PlacedTable,
  sought: ColumnWords,
): Promise<WordCounts> {
  known ??= new LRUCache({ maxSize: 16 * MiB, sizeCalculation: (_, key) => ENTRY_BYTES + 2 * key.length });
  if (!snapshotNumbers.has(table)) snapshotNumbers.set(table, snapshotsMet++);
  const prefix = `${snapshotNumbers.get(table)}\0${sought.column}\0`;
  // No word begins with a sign.
  const keys = ['#rows', '#words', ...sought.words].map((name) => prefix + name);
  const cached = keys.map((key) => known!.get(key));
  if (!cached.includes(undefined)) return cached as number[];

  const fragment: Fragment = {
    source: { kind: 'wordCounts', ...sought },
    columns: [],
    filter: null,
    operators: [],
    outputs: [WORD_COUNT],
  };
  const shares = sharesOf(execution.context, table, table.select(undefined));
  const replies = await Promise.all(shares.map((share) => collect(ask(execution, gather, share, fragment))));
  // Each task of each backend gives one run of counts.
  const runs = concatBatches(replies.flat()).columns.get(WORD_COUNT.id)!.values as Float64Array;
  const counts = keys.map(() => 0);
  for (let at = 0; at < runs.length; at++) counts[at % keys.length]! += runs[at]!;
  for (const [at, key] of keys.entries()) known.set(key, counts[at]!);
  return counts;
}
