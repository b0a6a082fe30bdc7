import { type Batch, buffersOf, concatBatches, sliceBatch, takeBatch } from '../../core/columns/batch.ts';
import { unlessAborted } from '../../core/concurrency.ts';
import { BATCH_BYTES } from '../../core/limits.ts';
import { type BatchStream, collect } from '../../core/operators/run.ts';
import { ROW_ADDRESS } from '../../core/operators/scan-columns.ts';
import { lastStartingBy } from '../../lake-reader/scan/fetch.ts';
import { estimateBytes } from '../../optimizer/estimates.ts';
import type { Fragment } from '../../optimizer/fragment.ts';
import { type Materialize, storedColumns } from '../../optimizer/plan.ts';
import type { PlacedUnit } from '../cluster/placed-table.ts';
import type { Execution } from './execution.ts';
import { abandon, ask, sharesOf } from './request.ts';

/**
 * The third phase. Each backend gets one request, with the addresses of its rows in rank order, and streams their
 * columns back in that order. Only the addresses are held here, however wide the rows are.
 */
export async function* materialize(execution: Execution, plan: Materialize, input: BatchStream): AsyncIterable<Batch> {
  const { context } = execution;
  const parts = await collect(input);
  if (parts.length === 0) return;
  const ranked = concatBatches(parts);
  const addresses = ranked.columns.get(ROW_ADDRESS.id)!.values as Float64Array;

  const table = context.catalog.placed(plan.table);
  const ownerOf = context.cluster.ownersOf(table, context.backends);
  const starts = table.select(undefined).map((unit) => ({ unit, firstRow: unit.ref.firstRow }));
  const touched = new Set<PlacedUnit>();
  const owners = new Uint16Array(addresses.length);
  for (let at = 0; at < owners.length; at++) {
    const { unit } = lastStartingBy(starts, addresses[at]!);
    touched.add(unit);
    owners[at] = ownerOf[unit.position]!;
  }
  const outputs = storedColumns(plan);
  const replies = new Map<number, Reply>();
  for (const share of sharesOf(
    context,
    table,
    [...touched].sort((a, b) => a.ref.firstRow - b.ref.firstRow),
  )) {
    const source = { kind: 'fetch', addresses: addresses.filter((_, at) => owners[at] === share.owner) } as const;
    const fragment: Fragment = { source, columns: plan.columns, filter: null, operators: [], outputs };
    replies.set(share.owner, new Reply(ask(execution, plan, share, fragment)));
  }

  const step = Math.ceil(BATCH_BYTES / outputs.reduce((sum, { type }) => sum + estimateBytes(type), 0));
  try {
    for (let start = 0; start < owners.length; ) {
      const fetched = await unlessAborted(
        interleaved(replies, owners.subarray(start, start + step)),
        context.cancel.signal,
      );
      const { rowCount, columns } = sliceBatch(ranked, start, start + fetched.rowCount);
      start += rowCount;
      yield { ...fetched, columns: new Map([...columns, ...fetched.columns]) };
    }
    // A backend's counters follow its last batch.
    await unlessAborted(Promise.all([...replies.values()].map((reply) => reply.stream.next())), context.cancel.signal);
  } finally {
    abandon([...replies.values()].map((reply) => reply.stream));
  }
}

/** A backend's rows, to be taken any number at a time. */
class Reply {
  readonly stream: AsyncGenerator<Batch, void>;
  #rest: Batch | null = null;

  constructor(stream: AsyncGenerator<Batch, void>) {
    this.stream = stream;
  }

  /** At least one row and at most `count`. */
  async some(count: number): Promise<Batch> {
    const batch = this.#rest ?? (await this.stream.next()).value;
    if (!batch) throw new Error('a backend sent fewer rows than it was asked for');
    this.#rest = batch.rowCount > count ? sliceBatch(batch, count, batch.rowCount) : null;
    return this.#rest ? sliceBatch(batch, 0, count) : batch;
  }

  async exactly(count: number): Promise<Batch[]> {
    const parts: Batch[] = [];
    for (let left = count; left > 0; left -= parts.at(-1)!.rowCount) parts.push(await this.some(left));
    return parts;
  }
}

/** The next rows of the result, each from the backend that `owners` names: all of them, or with one backend what is at hand. */
async function interleaved(replies: ReadonlyMap<number, Reply>, owners: Uint16Array): Promise<Batch> {
  if (replies.size === 1) return replies.get(owners[0]!)!.some(owners.length);
  const places = new Int32Array(owners.length);
  let placed = 0;
  const reads = [...replies].map(([owner, reply]) => {
    const first = placed;
    for (let at = 0; at < owners.length; at++) if (owners[at] === owner) places[at] = placed++;
    return reply.exactly(placed - first);
  });
  const merged = takeBatch(concatBatches((await Promise.all(reads)).flat()), places);
  return { ...merged, spare: buffersOf([merged]) };
}
