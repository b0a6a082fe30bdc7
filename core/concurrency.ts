/** Starts the jobs with up to `width` under way, and yields their results in order. A slow consumer holds them back. */
export async function* inOrder<Job, T>(
  jobs: Iterable<Job>,
  width: number | (() => number),
  start: (job: Job) => Promise<T>,
): AsyncIterable<T> {
  const running: Promise<T>[] = [];
  for (const job of jobs) {
    running.push(awaitedLater(start(job)));
    while (running.length >= (typeof width === 'number' ? width : width())) yield await running.shift()!;
  }
  while (running.length > 0) yield await running.shift()!;
}

/** The results in order, with up to `width` under way. */
export async function mapConcurrently<Job, T>(
  jobs: Iterable<Job>,
  width: number,
  start: (job: Job) => Promise<T>,
): Promise<T[]> {
  const results: T[] = [];
  for await (const result of inOrder(jobs, width, start)) results.push(result);
  return results;
}

/** Keeps a promise that fails before its turn, or after its consumer has left, from counting as unhandled. */
export function awaitedLater<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

/** Stops waiting, though not the work itself, when `signal` aborts. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** Lets one piece of work run at a time for each name, in the order of asking. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>();

  take<T>(name: string, work: () => Promise<T>): Promise<T> {
    const result = (this.#last.get(name) ?? Promise.resolve()).then(work);
    const over: Promise<unknown> = result
      .catch(() => {})
      .then(() => this.#last.get(name) === over && this.#last.delete(name));
    this.#last.set(name, over);
    return result;
  }
}

/** A counted resource, handed out in the order of asking. */
export class Slots {
  #free: number;
  readonly #waiting = new Set<() => void>();

  constructor(count: number) {
    this.#free = count;
  }

  get waiting(): number {
    return this.#waiting.size;
  }

  tryTake(): boolean {
    if (this.#free === 0) return false;
    this.#free--;
    return true;
  }

  /** Aborting `signal` gives up the place in the queue. */
  async take(signal?: AbortSignal): Promise<void> {
    if (this.tryTake()) return;
    signal?.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      this.#waiting.add(resolve);
      signal?.addEventListener('abort', () => this.#waiting.delete(resolve) && reject(signal.reason));
    });
  }

  give(): void {
    const [next] = this.#waiting;
    if (next && this.#waiting.delete(next)) next();
    else this.#free++;
  }
}
