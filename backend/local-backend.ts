import { LRUCache } from 'lru-cache';
import type { Batch } from '../core/columns/batch.ts';
import { inOrder } from '../core/concurrency.ts';
import { GrebeError } from '../core/errors.ts';
import { MiB } from '../core/limits.ts';
import { runOperators } from '../core/operators/run.ts';
import type { ReadStats } from '../core/read-stats.ts';
import { addReadStats } from '../core/read-stats.ts';
import type { ScanUnit, TableDescription } from '../lake-reader/table/scan-unit.ts';
import type { JobResult, JobRunner, WriteJob } from '../lake-writer/jobs/job.ts';
import type { Backend, FragmentRequest } from '../optimizer/fragment.ts';
import { divide, type Job } from './divide.ts';
import { parseDocument } from './documents.ts';
import type { WorkerOptions } from './task.ts';
import { Threads } from './threads.ts';
import { WriteThreads } from './write-threads.ts';

export type BackendOptions = WorkerOptions & Readonly<{ threads: number }>;

type Document = Readonly<{ text: string; value: unknown }>;

const DOCUMENT_CACHE_BYTES = 256 * MiB;

/** Divides a request into tasks for this process's threads, and joins their results. */
export class LocalBackend implements Backend, JobRunner {
  readonly name = 'embedded';
  readonly remote = false;
  readonly #threads: Threads;
  readonly #writeThreads: WriteThreads;
  readonly #documents = new LRUCache<string, Document>({
    maxSize: DOCUMENT_CACHE_BYTES,
    sizeCalculation: ({ text }) => 3 * text.length,
  });

  constructor(options: BackendOptions) {
    this.#threads = new Threads(options.threads, options);
    this.#writeThreads = new WriteThreads(options.threads, options);
  }

  async *run(given: FragmentRequest, stats: ReadStats, signal: AbortSignal): AsyncIterable<Batch> {
    const { documents: _, ...request } = given;
    const documents = new Map(
      [given.table, ...given.units.map((unit) => unit.key)].map((key) => [key, this.#document(given, key)]),
    );
    const { operators } = request.fragment;
    const table = documents.get(request.table)!.value as TableDescription;
    const jobs = divide({
      request,
      table,
      unitOf: ({ key }) => documents.get(key)!.value as ScanUnit,
      threads: this.#threads.count,
    });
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

  async *#runJobs(
    jobs: Iterable<Job>,
    documents: ReadonlyMap<string, Document>,
    stats: ReadStats,
    signal: AbortSignal,
  ): AsyncIterable<Batch> {
    const run = async ({ thread: home, pinned, task }: Job) => {
      signal.throwIfAborted();
      const thread = pinned ? home : this.#threads.leastBusy(home);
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
