import { createRequire } from 'node:module';
import { Piscina } from 'piscina';
import { GrebeError } from '../core/errors.ts';
import { POOL_OPTIONS } from './pool-options.ts';
import type { Task, TaskResult, WorkerOptions } from './task.ts';

type Thread = { pool: Piscina<Task, TaskResult>; pending: number };

/**
 * Worker threads that can be addressed one by one, so that a bucket returns to the thread that has it cached.
 * Each is a pool of one, which gives it its own queue and replaces it if it dies.
 */
export class Threads {
  readonly #threads: readonly Thread[];

  constructor(count: number, { warehouse, allowedWarehouses, memoryBytes }: WorkerOptions) {
    const filename = createRequire(import.meta.url).resolve('#worker');
    const workerData: WorkerOptions = { warehouse, allowedWarehouses, memoryBytes: memoryBytes / count };
    this.#threads = Array.from({ length: count }, () => {
      const pool = new Piscina({ filename, workerData, minThreads: 1, maxThreads: 1, ...POOL_OPTIONS });
      // The task that a dying thread was running fails on its own.
      pool.on('error', (error) => console.error(error));
      return { pool, pending: 0 };
    });
  }

  get count(): number {
    return this.#threads.length;
  }

  /** The preferred thread, unless another has less waiting. */
  leastBusy(preferred: number): number {
    const pending = this.#threads.map((thread) => thread.pending);
    const fewest = Math.min(...pending);
    return pending[preferred] === fewest ? preferred : pending.indexOf(fewest);
  }

  async run(position: number, task: Task): Promise<Exclude<TaskResult, { error: unknown }>> {
    const thread = this.#threads[position]!;
    thread.pending++;
    try {
      const result = await thread.pool.run(task);
      if ('error' in result) throw GrebeError.fromJSON(result.error);
      return result;
    } finally {
      thread.pending--;
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.#threads.map(({ pool }) => pool.destroy()));
  }
}
