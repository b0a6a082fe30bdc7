import type { Batch } from '../core/columns/batch.ts';
import type { ErrorBody } from '../core/errors.ts';
import type { FileRange } from '../lake-reader/scan/ranges.ts';
import type { FragmentRequest, FragmentStats } from '../optimizer/fragment.ts';

export type WorkerOptions = Readonly<{ warehouse: string; memoryBytes: number }>;

/** One thread's share of a request: a search of its units, or a scan of one range of one unit's file. */
export type Task = FragmentRequest &
  Readonly<{
    scan: Readonly<{ file: number; range: FileRange }> | null;
    sharedThreshold: SharedArrayBuffer | null;
  }>;

/** Errors travel as data, since a thrown one would lose its code between threads. */
export type TaskResult = Readonly<{ batches: readonly Batch[]; stats: FragmentStats }> | Readonly<{ error: ErrorBody }>;
