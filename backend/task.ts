import type { Batch } from '../core/columns/batch.ts';
import type { ErrorBody } from '../core/errors.ts';
import type { ReadStats } from '../core/read-stats.ts';
import type { FileRange } from '../lake-reader/scan/ranges.ts';
import type { FragmentRequest } from '../optimizer/fragment.ts';

export type WorkerOptions = Readonly<{ warehouse: string; memoryBytes: number }>;

/** One thread's share of a request: a search of its units, a fetch of some rows, or a scan of one range of a file. */
export type Task = FragmentRequest &
  Readonly<{
    scan: Readonly<{ file: number; range: FileRange }> | null;
    sharedThreshold: SharedArrayBuffer | null;
    /** The position, within its batch, of the task's first query. */
    firstQuery: number;
  }>;

/** Errors travel as data, since a thrown one would lose its code between threads. */
export type TaskResult = Readonly<{ batches: readonly Batch[]; stats: ReadStats }> | Readonly<{ error: ErrorBody }>;
