import type { Segment } from '../table/scan-unit.ts';

// When a filtered search of one segment leaves the index for the stored vectors of its matches. The rules see only the
// segment and the filter: if k, the cluster or a cache had a say, a row's distance could change between two pages.

/** Below this the whole index is scanned in microseconds. */
const LEAST_ROWS = 4096;
const LARGEST_SHARE = 1 / 64;
/** A masked search reads up to the whole index once, but then shares it with every other filter. */
const GATHER_SHARE = 1 / 4;

/**
 * An index has about √rows centroids, and measures the query against each before it reaches a row. Measuring twice as
 * many matches takes no longer than that and the lists do. Deleted rows are not counted, so they never cause a switch.
 */
export function leavesFewRows(matches: number, liveRows: number): boolean {
  return liveRows >= LEAST_ROWS && matches <= Math.min(2 * Math.sqrt(liveRows), LARGEST_SHARE * liveRows);
}

/** A compressed page is read whole for one row, so `bytes` can be far more than the matches hold. */
export function isCheapToGather(bytes: number, segment: Pick<Segment, 'size'>): boolean {
  return bytes <= GATHER_SHARE * segment.size;
}
