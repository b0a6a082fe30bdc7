import { type Batch, compactBatch } from '../core/columns/batch.ts';
import { GrebeError } from '../core/errors.ts';
import { KiB } from '../core/limits.ts';
import { collect, cutBatches, runOperators } from '../core/operators/run.ts';
import type { ReadStats } from '../core/read-stats.ts';
import { emptyReadStats } from '../core/read-stats.ts';
import { ReadCache } from '../lake-reader/cache.ts';
import { type BucketView, resolveBucketView, viewBytes } from '../lake-reader/scan/bucket-view.ts';
import type { Lake } from '../lake-reader/scan/data-file-reader.ts';
import { fetchRows } from '../lake-reader/scan/fetch.ts';
import type { PlacedView } from '../lake-reader/scan/rows.ts';
import { TableColumns } from '../lake-reader/scan/table-columns.ts';
import { VectorSearcher } from '../lake-reader/search/searcher.ts';
import { MountedStorage } from '../lake-reader/storage/mounts.ts';
import { openStorage } from '../lake-reader/storage/open.ts';
import { parseDocument } from './documents.ts';
import { scanPieces } from './scan-task.ts';
import { runSearch } from './search-task.ts';
import type { Task, TaskResult, WorkerOptions } from './task.ts';

/** Index lists and vectors get this share of a thread's memory; decoded pages and bucket views get the rest. */
const SEARCH_SHARE = 0.65;
const TABLE_BYTES = 64 * KiB;

/** Runs one task at a time with one thread's caches. */
export class TaskRunner {
  readonly #lake: Lake;
  readonly #searcher: VectorSearcher;

  constructor({ warehouse, allowedWarehouses, memoryBytes }: WorkerOptions) {
    this.#lake = {
      storage: new MountedStorage(openStorage(warehouse), allowedWarehouses),
      cache: new ReadCache(memoryBytes * (1 - SEARCH_SHARE)),
    };
    this.#searcher = new VectorSearcher(this.#lake.storage, Math.floor(memoryBytes * SEARCH_SHARE));
  }

  async run(task: Task): Promise<TaskResult> {
    try {
      const stats = emptyReadStats();
      const rows = cutBatches(this.#read(task, stats), task.batchRows);
      const batches = await collect(runOperators(task.fragment.operators, rows, task.memoryLimit));
      return { batches: batches.map(compactBatch), stats };
    } catch (thrown) {
      return { error: GrebeError.logged(thrown).toJSON() };
    }
  }

  async *#read(task: Task, stats: ReadStats): AsyncIterable<Batch> {
    const views: PlacedView[] = [];
    for (const { key, firstRow } of task.units) views.push({ view: await this.#view(task, key), firstRow });
    const { source, columns } = task.fragment;
    switch (source.kind) {
      case 'scan':
        return yield* scanPieces(this.#lake, views, task, stats);
      case 'fetch':
        return yield {
          rowCount: source.addresses.length,
          columns: await fetchRows(this.#lake, views, source.addresses, columns, stats),
        };
      case 'search': {
        const hits = await runSearch({ lake: this.#lake, searcher: this.#searcher, views, stats }, task, source);
        if (hits) yield hits;
      }
    }
  }

  #view({ table, documents }: Task, unit: string): Promise<BucketView> {
    const { cache } = this.#lake;
    const key = table + unit;
    const resolve = async (): Promise<BucketView> => {
      const columns = await cache.get(
        table,
        async () => new TableColumns(parseDocument(documents, table)),
        () => TABLE_BYTES,
      );
      return resolveBucketView(this.#lake, key, columns, parseDocument(documents, unit));
    };
    return cache.get(key, resolve, viewBytes);
  }
}
