import type { Batch } from '../../core/columns/batch.ts';
import { arrowReply } from '../../frontend/replies/arrow.ts';
import { emptyStats } from '../../frontend/result.ts';
import type { TargetColumn } from '../../lake-writer/target.ts';

/** Conformed batches as one Arrow stream. If they fail it gets no end marker, so no server takes it for whole. */
export async function* arrowUpload(
  target: readonly TargetColumn[],
  batches: AsyncIterable<Batch>,
): AsyncIterable<Uint8Array> {
  const iterator = batches[Symbol.asyncIterator]();
  try {
    // The first batch shows whether the rows give a generated column.
    const first = await iterator.next();
    const columns = target.filter(({ name }) => first.done || first.value.columns.has(name));
    async function* byPosition(): AsyncIterable<Batch> {
      for (let next = first; !next.done; next = await iterator.next()) {
        const batch: Batch = next.value;
        yield { ...batch, columns: new Map(columns.map(({ name }, at) => [`$${at}`, batch.columns.get(name)!])) };
      }
    }
    yield* arrowReply({ columns, batches: byPosition(), stats: emptyStats() });
  } finally {
    await iterator.return?.();
  }
}
