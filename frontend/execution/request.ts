import type { Batch } from '../../core/columns/batch.ts';
import { GrebeError } from '../../core/errors.ts';
import type { ReadStats } from '../../core/read-stats.ts';
import type { Fragment } from '../../optimizer/fragment.ts';
import type { Plan } from '../../optimizer/plan.ts';
import type { PlacedTable, PlacedUnit } from '../cluster/placed-table.ts';
import type { Execution } from './execution.ts';

/** One backend's share of a table. */
export type Share = Readonly<{ table: PlacedTable; owner: number; units: readonly PlacedUnit[]; totalRows: number }>;

export function sharesOf(table: PlacedTable, units: readonly PlacedUnit[]): Share[] {
  const totalRows = units.reduce((sum, unit) => sum + unit.rowCount, 0);
  const owners = [...new Set(units.map((unit) => unit.owner))];
  return owners.map((owner) => ({ table, owner, totalRows, units: units.filter((unit) => unit.owner === owner) }));
}

/** Has a backend run a fragment, on behalf of a node of the plan. */
export function ask(
  { context, meter }: Execution,
  node: Plan,
  { table, owner, units, totalRows }: Share,
  fragment: Fragment,
): AsyncGenerator<Batch, void> {
  const backend = context.backends[owner]!;
  const { signal } = context.cancel;
  const request = {
    fragment,
    table: table.key,
    units: units.map((unit) => unit.ref),
    totalRows,
    memoryLimit: context.settings.exec_mem_limit,
    batchRows: context.settings.batch_rows,
  };
  async function* run(reads: ReadStats): AsyncIterable<Batch> {
    try {
      yield* backend.run(request, reads, signal);
    } catch (error) {
      // A backend says this before it emits anything.
      if (!(error instanceof GrebeError && error.code === 'UNKNOWN_SCAN_UNIT')) throw error;
      yield* backend.run({ ...request, documents: table.documentsOf(request.units) }, reads, signal);
    }
  }
  return meter.request(node, backend.name, run);
}

/** Ends streams without waiting: one that is waiting on its backend ends when that wait does. */
export function abandon(streams: Iterable<AsyncGenerator<Batch, void>>): void {
  for (const stream of streams) stream.return().catch(() => {});
}
