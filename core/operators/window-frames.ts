import type { RowComparator } from '../columns/compare.ts';

/**
 * Both ends are included, and count from the current row: negative before it, infinite if unbounded.
 * In a `range` the only finite end is 0, which reaches to the row's last peer on that side.
 */
export type Frame = Readonly<{ unit: 'rows' | 'range'; start: number; end: number }>;

/** For each row, the rows from `starts[row]` to before `ends[row]`. Neither ever decreases. */
export type Spans = Readonly<{ starts: Int32Array; ends: Int32Array }>;

/** Sorted rows. Peers are the rows of one partition that ORDER BY does not tell apart. */
export type Runs = Readonly<{ partitions: Spans; peers: Spans }>;

/** Each row's run of equal neighbours. */
export function equalRuns(rowCount: number, compare: RowComparator): Spans {
  const [starts, ends] = [new Int32Array(rowCount), new Int32Array(rowCount)];
  for (let start = 0, end = 1; end <= rowCount; end++) {
    if (end < rowCount && compare(end - 1, end) === 0) continue;
    starts.fill(start, start, end);
    ends.fill(end, start, end);
    start = end;
  }
  return { starts, ends };
}

export function framesOf({ unit, start, end }: Frame, { partitions, peers }: Runs): Spans {
  const within = (row: number, edge: number): number =>
    Math.min(Math.max(edge, partitions.starts[row]!), partitions.ends[row]!);
  const isRange = unit === 'range';
  const starts = peers.starts.map((firstPeer, row) => within(row, (isRange ? firstPeer : row) + start));
  const ends = peers.ends.map((afterPeers, row) =>
    Math.max(within(row, (isRange ? afterPeers : row + 1) + end), starts[row]!),
  );
  return { starts, ends };
}
