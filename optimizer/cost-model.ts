import { isFloatArray, type SqlType } from '../core/types.ts';
import { estimateBytes } from './estimates.ts';
import type { Costs } from './plan.ts';

export type Cluster = Readonly<{ backends: number; remote: boolean }>;

export type TopKRead = Readonly<{
  /** The rows whose columns one pass would read, and how many of those reach the frontend. */
  readRows: number;
  sentRows: number;
  /** Whether one pass reads whole pages, as a scan does, rather than single rows. */
  sequential: boolean;
  resultRows: number;
  /** The columns that only the result needs. */
  types: readonly SqlType[];
  /** The backends that hold some of the table. */
  backends: number;
  remote: boolean;
}>;

// Microseconds, fitted to `npm run bench:query plans`. Only their ratios matter.
const ROUND_TRIP = { embedded: 70, remote: 220 };
const READ_VALUE = { scalar: 0.05, vector: 2 };
const SCAN_VALUE = 0.005;
/** To copy a byte once, into fresh memory. */
const COPY_BYTE = 0.0003;
/** To send a row's address out and put what comes back in its place. */
const ADDRESS = 0.05;
/** One pass holds its rows through a sort on each node, while the third phase streams them. */
const COPIES = { sorted: 4, streamed: 1, wire: 3 };

/** Weighs reading a Top-K's columns for every candidate against a further round trip to read them for the result alone. */
export function costsOf({ readRows, sentRows, sequential, resultRows, types, backends, remote }: TopKRead): Costs {
  const copy = COPY_BYTE * types.reduce((sum, type) => sum + estimateBytes(type), 0);
  const read = copy + types.reduce((sum, type) => sum + READ_VALUE[isFloatArray(type) ? 'vector' : 'scalar'], 0);
  const wire = remote ? COPIES.wire * copy : 0;
  const roundTrips = Math.min(backends, resultRows) * ROUND_TRIP[remote ? 'remote' : 'embedded'];
  return {
    onePass: Math.round(
      readRows * (sequential ? copy + SCAN_VALUE * types.length : read) + sentRows * (COPIES.sorted * copy + wire),
    ),
    threePhase: Math.round(roundTrips + resultRows * (read + ADDRESS + COPIES.streamed * copy + wire)),
  };
}

/** Below this, the rows saved by asking for less than K are worth less than the risk of a second request. */
const LEAST_SHARED_K = 200;
/** Buckets are hashed, so a backend's part of the K nearest is binomial. This many deviations are rarely passed. */
const DEVIATIONS = 4;

/** How many of the K nearest to ask at first of a backend that holds this share of the rows. */
export function askedFirst(k: number, share: number): number {
  return k < LEAST_SHARED_K ? k : Math.min(k, Math.ceil(k * share + DEVIATIONS * (Math.sqrt(k * share) + 1)));
}
