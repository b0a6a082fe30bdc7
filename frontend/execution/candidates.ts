import { firstWhere } from '../../core/binary-search.ts';
import { type Batch, concatBatches, sliceBatch } from '../../core/columns/batch.ts';
import type { TopK } from '../../core/operators/operator.ts';
import { collect } from '../../core/operators/run.ts';
import { sortComparator } from '../../core/operators/sort.ts';
import { rowsIn } from '../../lake-reader/table/scan-unit.ts';
import { askedFirst } from '../../optimizer/cost-model.ts';
import type { Fragment } from '../../optimizer/fragment.ts';
import type { Share } from './request.ts';

type Ask = (share: Share, fragment: Fragment) => AsyncIterable<Batch>;

/**
 * Asks each backend for a little more than its share of a large K, and again for the whole K if its last row turns out
 * to be among the K nearest. Null if the fragment is no such search.
 */
export function sharedCandidates(shares: readonly Share[], fragment: Fragment, ask: Ask): Promise<Batch[]> | null {
  const { source, operators } = fragment;
  const topK = operators.at(-1);
  if (source.kind !== 'search' || source.queries || topK?.kind !== 'topK') return null;
  // The search must be for these very rows, not for a range that is sorted by something else.
  return shares.length > 1 && askedFirst(topK.limit, 0) < topK.limit && topK.limit === source.search.k
    ? inTwoRounds(shares, fragment, topK, ask)
    : null;
}

async function inTwoRounds(shares: readonly Share[], fragment: Fragment, topK: TopK, ask: Ask): Promise<Batch[]> {
  const k = topK.limit;
  const fetch = async (share: Share, limit: number): Promise<Batch | null> => {
    const asked = {
      ...fragment,
      source: { ...fragment.source, limit },
      operators: fragment.operators.with(-1, { ...topK, limit }),
    };
    const batches = await collect(ask(share, asked));
    return batches.length > 0 ? concatBatches(batches) : null;
  };
  const limits = shares.map(({ units, totalRows }) => askedFirst(k, rowsIn(units) / totalRows));
  const replies = await Promise.all(shares.map((share, at) => fetch(share, limits[at]!)));

  /** Each reply is sorted, so what its backend has held back comes after its last row. */
  const isProven = (reply: Batch): boolean => {
    const last = sliceBatch(reply, reply.rowCount - 1, reply.rowCount);
    let atOrBefore = 0;
    for (const other of replies) {
      const compare = other && sortComparator(topK.keys, other, last);
      if (compare) atOrBefore += firstWhere(0, other.rowCount, (row) => compare(row, 0) > 0);
    }
    return atOrBefore >= k;
  };
  const repaired = replies.map((reply, at) =>
    reply && reply.rowCount === limits[at] && !isProven(reply) ? fetch(shares[at]!, k) : reply,
  );
  return (await Promise.all(repaired)).filter((reply) => reply !== null);
}
