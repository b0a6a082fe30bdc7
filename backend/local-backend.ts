import { LRUCache } from 'lru-cache';
import type { Batch } from '../core/columns/batch.ts';
import { inOrder } from '../core/concurrency.ts';
import { GrebeError } from '../core/errors.ts';
import { columnsUsedBy } from '../core/expressions/expr.ts';
import { MiB } from '../core/limits.ts';
import { runOperators } from '../core/operators/run.ts';
import { addReadStats } from '../core/read-stats.ts';
import { sqlTypeOf } from '../lake-reader/formats/schema.ts';
import { rangesOf } from '../lake-reader/scan/ranges.ts';
import { createSharedThreshold } from '../lake-reader/search/shared-threshold.ts';
import { rowsIn, type ScanUnit, type TableDescription } from '../lake-reader/table/scan-unit.ts';
import type { JobResult, JobRunner, WriteJob } from '../lake-writer/jobs/job.ts';
import type { Backend, FragmentRequest, FragmentStats, UnitRef } from '../optimizer/fragment.ts';
import { parseDocument } from './documents.ts';
import type { Task, WorkerOptions } from './task.ts';
import { Threads } from './threads.ts';
import { WriteThreads } from './write-threads.ts';

export type BackendOptions = WorkerOptions & Readonly<{ threads: number }>;

type Document = Readonly<{ text: string; value: unknown }>;
type Job = Readonly<{ thread: number; task: Task }>;

const DOCUMENT_CACHE_BYTES = 256 * MiB;

/** A search over fewer stored floats than this ends before a second thread would have paid for its messages. */
const SPLIT_FLOATS = { index: 200e6, exact: 4e6 };

/** Divides a request into tasks for this process's threads, and joins their results. */
export class LocalBackend implements Backend, JobRunner {
  readonly name = 'embedded';
  readonly #threads: Threads;
  readonly #writeThreads: WriteThreads;
  readonly #documents = new LRUCache<string, Document>({
    maxSize: DOCUMENT_CACHE_BYTES,
    sizeCalculation: ({ text }) => 3 * text.length,
  });

  constructor(options: BackendOptions) {
    this.#threads = new Threads(options.threads, options);
    this.#writeThreads = new WriteThreads(options.threads, options.warehouse);
  }

  async *run(given: FragmentRequest, stats: FragmentStats, signal: AbortSignal): AsyncIterable<Batch> {
    const { documents: _, ...request } = given;
    const documents = new Map(
      [given.table, ...given.units.map((unit) => unit.key)].map((key) => [key, this.#document(given, key)]),
    );
    const { search, operators } = request.fragment;
    const jobs = search ? this.#searchJobs(request, documents) : this.#scanJobs(request, documents);
    const batches = this.#runJobs(jobs, documents, stats, signal);
    // Each task has applied the last topK or limit to its own rows only.
    const last = operators.at(-1);
    const merges = (last?.kind === 'topK' || last?.kind === 'limit') && !(Array.isArray(jobs) && jobs.length === 1);
    yield* runOperators(merges ? [last] : [], batches, request.memoryLimit);
  }

  #document({ documents }: FragmentRequest, key: string): Document {
    const known = this.#documents.get(key);
    if (known) return known;
    const document = { value: parseDocument(documents, key), text: documents!.get(key)! };
    this.#documents.set(key, document);
    return document;
  }

  #searchJobs(request: FragmentRequest, documents: ReadonlyMap<string, Document>): Job[] {
    const { query, index } = request.fragment.search!;
    const rows = request.units.reduce((sum, { key }) => sum + rowsIn((documents.get(key)!.value as ScanUnit).files), 0);
    const homeOf = (unit: UnitRef): number => unit.slot % this.#threads.count;
    const homes = [...new Set(request.units.map(homeOf))];
    if (homes.length === 1 || rows * query.length < SPLIT_FLOATS[index ? 'index' : 'exact']) {
      return [{ thread: this.#threads.leastBusy(homes[0]!), task: { ...request, scan: null, sharedThreshold: null } }];
    }
    const sharedThreshold = createSharedThreshold();
    return homes.map((thread) => ({
      thread,
      task: { ...request, units: request.units.filter((unit) => homeOf(unit) === thread), scan: null, sharedThreshold },
    }));
  }

  *#scanJobs(request: FragmentRequest, documents: ReadonlyMap<string, Document>): Iterable<Job> {
    const { columns, filter } = request.fragment;
    const read = columnsUsedBy(filter ? [filter] : [], new Set(columns));
    const { schema } = documents.get(request.table)!.value as TableDescription;
    const types = schema.fields.filter((field) => read.has(field.name)).map((field) => sqlTypeOf(field.type)!);
    for (const unit of request.units) {
      let turn = unit.slot;
      for (const [file, stored] of (documents.get(unit.key)!.value as ScanUnit).files.entries()) {
        for (const range of rangesOf(stored, types)) {
          yield {
            thread: turn++ % this.#threads.count,
            task: { ...request, units: [unit], scan: { file, range }, sharedThreshold: null },
          };
        }
      }
    }
  }

  async *#runJobs(
    jobs: Iterable<Job>,
    documents: ReadonlyMap<string, Document>,
    stats: FragmentStats,
    signal: AbortSignal,
  ): AsyncIterable<Batch> {
    const run = async ({ thread, task }: Job) => {
      signal.throwIfAborted();
      try {
        return await this.#threads.run(thread, task);
      } catch (error) {
        if (!(error instanceof GrebeError && error.code === 'UNKNOWN_SCAN_UNIT')) throw error;
        const keys = [task.table, ...task.units.map((unit) => unit.key)];
        return this.#threads.run(thread, {
          ...task,
          documents: new Map(keys.map((key) => [key, documents.get(key)!.text])),
        });
      }
    };
    for await (const result of inOrder(jobs, 2 * this.#threads.count, run)) {
      addReadStats(stats, result.stats);
      yield* result.batches;
    }
  }

  write(job: WriteJob): Promise<JobResult> {
    return this.#writeThreads.write(job);
  }

  async isReady(): Promise<boolean> {
    return true;
  }

  async close(): Promise<void> {
    await Promise.all([this.#threads.close(), this.#writeThreads.close()]);
  }
}
