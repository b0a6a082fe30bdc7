import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Batch } from '../../core/columns/batch.ts';
import { Slots } from '../../core/concurrency.ts';
import { count } from '../../core/counters.ts';
import { GrebeError } from '../../core/errors.ts';
import { errorFields, log } from '../../core/log.ts';
import { QueryMemory } from '../../core/memory.ts';
import type { BatchStream } from '../../core/operators/run.ts';
import type { User } from '../access/roles.ts';

/** Who sends a statement. Aborting `cancel` stops it; the engine aborts it too, on a timeout, a KILL or a failure. */
export type Caller = Readonly<{
  user: User;
  cancel: AbortController;
  address?: string;
  queryId?: string;
  /** Over the MySQL protocol, where a statement goes by the id of its connection. */
  connectionId?: number;
}>;

/** A client that stays connected between its statements. */
export type Connection = Readonly<{
  id: number;
  user: User;
  address: string | undefined;
  database: string;
  idleSince: number;
  close(reason: GrebeError): void;
}>;

export type Admission = Readonly<{ maxRunning: number; maxQueued: number }>;

export type Work = Readonly<{
  kind: string;
  text: string;
  database: string;
  timeoutSeconds: number | null;
  memoryLimit: number;
}>;

/** After this a statement moves to a second set of slots, so that long ones do not keep short ones queued. */
const LONG_MILLISECONDS = 1000;

/** The statements of one frontend, from the queue to their last row. */
export class ProcessList {
  readonly all = new Set<Process>();
  readonly connections = new Map<number, Connection>();
  readonly short: Slots;
  readonly long: Slots;
  readonly #maxQueued: number;
  #lastId = 0;

  constructor({ maxRunning, maxQueued }: Admission) {
    this.short = new Slots(maxRunning);
    this.long = new Slots(maxRunning);
    this.#maxQueued = maxQueued;
  }

  get queued(): number {
    return this.short.waiting;
  }

  /** Resolves when the work may start. The caller must then end it, or have `follow` do so. */
  async admit(caller: Caller, work: Work): Promise<Process> {
    const isFree = this.short.tryTake();
    if (!isFree && this.queued >= this.#maxQueued) {
      count('statements_refused');
      throw new GrebeError('SERVER_BUSY', `The queue of ${this.#maxQueued} statements is full. Try again shortly.`);
    }
    const process = new Process(this, caller.connectionId ?? ++this.#lastId, caller, work);
    if (!isFree) await this.short.take(caller.cancel.signal).catch(process.fail);
    process.start();
    return process;
  }
}

export class Process {
  readonly id: number;
  readonly queryId: string;
  readonly caller: Caller;
  readonly work: Work;
  readonly memory: QueryMemory;
  readonly startedAt = performance.now();
  readonly #list: ProcessList;
  readonly #timeout: NodeJS.Timeout | undefined;
  #promotion: NodeJS.Timeout | undefined;
  #slots: Slots | null = null;

  constructor(list: ProcessList, id: number, caller: Caller, work: Work) {
    this.id = id;
    this.queryId = caller.queryId ?? randomUUID();
    this.caller = caller;
    this.work = work;
    this.memory = new QueryMemory(work.memoryLimit);
    this.#list = list;
    list.all.add(this);
    // Each request in flight listens for the cancel, and Node would report more than ten as a leak.
    setMaxListeners(0, caller.cancel.signal);
    const { timeoutSeconds: seconds } = work;
    const timeOut = (): void => {
      const message = `The query ran for more than ${seconds} s. Narrow it, or raise query_timeout.`;
      caller.cancel.abort(new GrebeError('QUERY_TIMEOUT', message));
    };
    this.#timeout = seconds === null ? undefined : setTimeout(timeOut, seconds * 1000);
  }

  get isQueued(): boolean {
    return this.#slots === null;
  }

  start(): void {
    const { short, long } = this.#list;
    this.#slots = short;
    this.#promotion = setInterval(() => {
      if (!long.tryTake()) return;
      clearInterval(this.#promotion);
      this.#slots = long;
      short.give();
    }, LONG_MILLISECONDS);
  }

  /** The same batches. The process ends with them, or as soon as it is cancelled, since they may never be read. */
  follow(batches: BatchStream): BatchStream {
    const { signal } = this.caller.cancel;
    if (Array.isArray(batches) || signal.aborted) {
      this.end(signal.reason);
      return batches;
    }
    signal.addEventListener('abort', () => this.end(signal.reason));
    return this.#until(batches);
  }

  async *#until(batches: BatchStream): AsyncIterable<Batch> {
    try {
      yield* batches;
    } catch (error) {
      this.fail(error);
    } finally {
      this.end();
    }
  }

  readonly fail = (error: unknown): never => {
    this.end(error);
    throw error;
  };

  end(error?: unknown): void {
    if (!this.#list.all.delete(this)) return;
    clearTimeout(this.#timeout);
    clearInterval(this.#promotion);
    this.#slots?.give();
    this.memory.close();
    const elapsedMs = Math.round(performance.now() - this.startedAt);
    const isOurs = error !== undefined && GrebeError.from(error).status >= 500;
    const level = isOurs ? 'warn' : elapsedMs >= LONG_MILLISECONDS ? 'info' : 'debug';
    if (!log.isLevelEnabled(level)) return;
    const fields = { queryId: this.queryId, user: this.caller.user.name, kind: this.work.kind, elapsedMs };
    log[level]({ ...fields, ...(error !== undefined && errorFields(error)) }, 'statement ended');
  }
}
