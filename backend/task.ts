import type { Batch } from '../core/columns/batch.ts';
import type { ErrorBody } from '../core/errors.ts';
import type { ReadStats } from '../core/read-stats.ts';
import type { FileRange } from '../lake-reader/scan/ranges.ts';
import type { FragmentRequest } from '../optimizer/fragment.ts';

export type WorkerOptions = Readonly<{ warehouse: string; allowedWarehouses?: readonly string[]; memoryBytes: number }>;

/** Rows of a file, which is given by its position in a unit, and that by its position in the task. */
export type ScanPiece = Readonly<{ unit: number; file: number; range: FileRange }>;

/** One thread's share of a request: a search of its units, a fetch of some rows, or a scan of some pieces of files. */
export type Task = FragmentRequest &
  Readonly<{
    scans: readonly ScanPiece[];
    sharedThreshold: SharedArrayBuffer | null;
    /** The position, within its batch, of the task's first query. */
    firstQuery: number;
  }>;

/** Errors travel as data, since a thrown one would lose its code between threads. */
export type TaskResult = Readonly<{ batches: readonly Batch[]; stats: ReadStats }> | Readonly<{ error: ErrorBody }>;
