import type { IndexSource, SearchRequest } from './request.ts';

/** Up to this k the automatic width is the same, so that the pages of one query see the same rows. */
export const STABLE_K = 1000;

/** On text embeddings, the lists that give one recall grow as about this power of the lists that there are. */
const WIDEST_EXPONENT = 0.72;

/** Rows probed for each one wanted. Most queries ask for far fewer than STABLE_K, while a larger k is meant as given. */
const SURPLUS = 4;
const LARGE_K_SURPLUS = 10;

export type ProbeWidth = Readonly<{
  /** An index is probed in centroid order until both of these are reached, or its lists run out. */
  lists: number;
  allowedRows: number;
  /** Lists within the request's margin are then added, up to this many in all. */
  mostLists: number;
}>;

export function probeWidth(
  { widthK, range, nprobe, calibrated, totalRows }: Omit<SearchRequest, 'sources'>,
  { rowCount, allowed }: Pick<IndexSource, 'rowCount' | 'allowed'>,
  listCount: number,
): ProbeWidth {
  const allowedCount = allowed?.count ?? rowCount;
  // A range may hold far fewer than k rows, so its search starts narrow and widens by what it finds.
  const k = range ? Math.min(widthK, STABLE_K) : widthK;
  const underMask = (lists: number): number => Math.min(Math.ceil((lists * rowCount) / allowedCount), listCount);
  if (nprobe !== null && !(calibrated && allowed)) {
    return { lists: Math.min(nprobe, listCount), allowedRows: Math.min(k, allowedCount), mostLists: 0 };
  }
  const stableK = Math.max(k, STABLE_K);
  // One index may hold all k hits. Beyond that, the indexes share a surplus of candidates by their size.
  const share = Math.ceil(
    ((k > STABLE_K ? LARGE_K_SURPLUS : SURPLUS) * stableK * rowCount) / Math.max(totalRows, rowCount),
  );
  return {
    lists: underMask(nprobe ?? Math.max(8, Math.ceil(listCount / 16))),
    allowedRows: Math.min(Math.max(stableK, share), allowedCount),
    mostLists: underMask(Math.ceil(listCount ** WIDEST_EXPONENT)),
  };
}
