/** What a query touched, on all threads and backends together. */
export type ReadStats = {
  /** Bytes of vector columns, cached or not. */
  vectorBytesRead: number;
  /** Index lists whose rows were scanned. */
  listsProbed: number;
  /** Stored rows that deletions or the filter keep out of a search. */
  rowsMasked: number;
  /** Rows measured from their stored vectors. */
  rowsSearchedExactly: number;
  /** Parquet pages, cached or not. */
  pagesRead: number;
  /** These two count index lists, blocks of vectors and pages. */
  cacheHits: number;
  cacheMisses: number;
};

export function emptyReadStats(): ReadStats {
  return {
    vectorBytesRead: 0,
    listsProbed: 0,
    rowsMasked: 0,
    rowsSearchedExactly: 0,
    pagesRead: 0,
    cacheHits: 0,
    cacheMisses: 0,
  };
}

const COUNTERS = Object.keys(emptyReadStats()) as (keyof ReadStats)[];

export function addReadStats(total: ReadStats, part: Readonly<ReadStats>): void {
  for (const counter of COUNTERS) total[counter] += part[counter];
}
