import type { IndexSource, SearchRequest } from './request.ts';

/** Up to this k the automatic width is the same, so that the pages of one query see the same rows. */
const STABLE_K = 1000;

/** An index is probed in centroid order until both of these are reached, or its lists run out. */
export type ProbeWidth = Readonly<{ lists: number; allowedRows: number }>;

export function probeWidth(
  { k, nprobe, totalRows }: Pick<SearchRequest, 'k' | 'nprobe' | 'totalRows'>,
  { rowCount, allowed }: Pick<IndexSource, 'rowCount' | 'allowed'>,
  listCount: number,
): ProbeWidth {
  const allowedCount = allowed?.count ?? rowCount;
  if (nprobe !== null) return { lists: Math.min(nprobe, listCount), allowedRows: Math.min(k, allowedCount) };
  const unmasked = Math.max(8, Math.ceil(listCount / 16));
  const stableK = Math.max(k, STABLE_K);
  // One index may hold all k hits. Beyond that, the indexes share a surplus of candidates by their size.
  const share = Math.ceil((4 * stableK * rowCount) / Math.max(totalRows, rowCount));
  return {
    lists: Math.min(Math.ceil((unmasked * rowCount) / allowedCount), listCount),
    allowedRows: Math.min(Math.max(stableK, share), allowedCount),
  };
}
