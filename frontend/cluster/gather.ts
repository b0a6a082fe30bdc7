import type { Batch } from '../../core/columns/batch.ts';
import { unlessAborted } from '../../core/concurrency.ts';
import { GrebeError } from '../../core/errors.ts';
import { ROW_ADDRESS } from '../../core/operators/scan-columns.ts';
import { rowsIn } from '../../lake-reader/table/scan-unit.ts';
import type { Backend, Fragment, FragmentRequest, FragmentStats } from '../../optimizer/fragment.ts';
import type { PlacedTable, PlacedUnit } from './placed-table.ts';

export type GatherJob = Readonly<{
  table: PlacedTable;
  units: readonly PlacedUnit[];
  fragment: Fragment;
  memoryLimit: number;
  stats: FragmentStats;
  signal: AbortSignal;
}>;

/**
 * Sends each backend one request for its units and merges the replies by row address, so that a query without
 * ORDER BY gives its rows in the same order on any cluster.
 */
export async function* gather(backends: readonly Backend[], job: GatherJob): AsyncIterable<Batch> {
  const { table, fragment, memoryLimit, signal } = job;
  const totalRows = rowsIn(job.units);
  const streams = backends.flatMap((backend, owner) => {
    const units = job.units.filter((unit) => unit.owner === owner).map((unit) => unit.ref);
    return units.length === 0
      ? []
      : [runOn(backend, { fragment, table: table.key, units, totalRows, memoryLimit }, job)];
  });
  try {
    const heads = await unlessAborted(Promise.all(streams.map((stream) => stream.next())), signal);
    for (;;) {
      const addresses = heads.map(({ done, value }) =>
        done ? Number.POSITIVE_INFINITY : (value.columns.get(ROW_ADDRESS.id)!.values[0] as number),
      );
      const first = addresses.indexOf(Math.min(...addresses));
      const head = heads[first];
      if (!head || head.done) return;
      yield head.value;
      heads[first] = await unlessAborted(streams[first]!.next(), signal);
    }
  } finally {
    // Not awaited: a stream that is waiting on its backend ends when that wait does.
    for (const stream of streams) stream.return().catch(() => {});
  }
}

async function* runOn(
  backend: Backend,
  request: FragmentRequest,
  { table, stats, signal }: GatherJob,
): AsyncGenerator<Batch, void> {
  try {
    yield* backend.run(request, stats, signal);
  } catch (error) {
    // A backend says this before it emits anything.
    if (!(error instanceof GrebeError && error.code === 'UNKNOWN_SCAN_UNIT')) throw error;
    yield* backend.run({ ...request, documents: table.documentsOf(request.units) }, stats, signal);
  }
}
