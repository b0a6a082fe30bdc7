import { type Batch, batchBytes, sliceBatch } from '../../core/columns/batch.ts';
import { count } from '../../core/counters.ts';
import { GrebeError } from '../../core/errors.ts';
import { MiB } from '../../core/limits.ts';
import { errorFields, log } from '../../core/log.ts';
import type { Holding, QueryMemory } from '../../core/memory.ts';
import { addReadStats, emptyReadStats, type ReadStats } from '../../core/read-stats.ts';
import { type FragmentRequest, reduces } from '../../optimizer/fragment.ts';
import type { Cluster } from './cluster.ts';
import { isUnavailable, type Member } from './member.ts';

/** How long the slowest answered one of some sibling requests took. */
export type Pace = { slowest: number | null };

export type Dispatch = Readonly<{
  cluster: Cluster;
  request: FragmentRequest;
  /** Runs a request on one backend. */
  send(member: Member, request: FragmentRequest, reads: ReadStats, signal: AbortSignal): AsyncIterable<Batch>;
  pace: Pace;
  memory: QueryMemory;
  signal: AbortSignal;
}>;

/** No request is repeated sooner than this, or than this many times its slowest sibling. */
const HEDGE_MILLISECONDS = 250;
const STRAGGLER_FACTOR = 4;
/** A longer reply of no fixed order is passed on as it comes, and can no longer be replaced. */
const MOST_HELD_BYTES = 256 * MiB;

/**
 * Gets a request answered, by `home` or else by any backend: the request names its files, so each reads the same snapshot.
 * Scans and fetches give the same rows in the same order anywhere, and go on where they broke off. Any other reply
 * depends on how a backend divides the work, and is held until it is whole.
 */
export async function* dispatch(given: Dispatch, home: Member, reads: ReadStats): AsyncGenerator<Batch, void> {
  const { cluster, request, signal } = given;
  const { source, operators } = request.fragment;
  const resumes = (source.kind === 'fetch' || source.kind === 'scan') && !reduces(operators);
  const tried = new Set<Member>();
  let member = home.isUp ? home : (cluster.substitute(tried) ?? home);
  let delivered = 0;
  for (let failures = 1; ; failures++) {
    const rest = source.kind === 'fetch' &&
      !('isTake' in source) &&
      delivered > 0 && { ...source, addresses: source.addresses.slice(delivered) };
    const asked = rest ? { ...request, fragment: { ...request.fragment, source: rest } } : request;
    if (rest && rest.addresses.length === 0) return;
    let attempt: Attempt | undefined;
    try {
      attempt = await firstToAnswer(given, tried, member, (each) => new Attempt(given, each, asked, resumes));
      let seen = rest ? delivered : 0;
      for (let batch = await attempt.next(); batch; batch = await attempt.next()) {
        seen += batch.rowCount;
        if (seen <= delivered) continue;
        const fresh = seen - delivered;
        delivered = seen;
        yield fresh < batch.rowCount ? sliceBatch(batch, batch.rowCount - fresh, batch.rowCount) : batch;
      }
      return addReadStats(reads, attempt.reads);
    } catch (error) {
      signal.throwIfAborted();
      // Another backend may have the memory, or the way to the store, that this one lacks.
      const mayPass = error instanceof GrebeError && ['STORAGE_ERROR', 'SERVER_BUSY'].includes(error.code);
      const canRetry = isUnavailable(error) || (mayPass && cluster.substitute(tried)?.isUp);
      if (!canRetry || (delivered > 0 && !resumes)) throw error;
      log.warn({ queryId: request.queryId, ...errorFields(error) }, 'retrying on another backend');
      attempt?.end();
      member = await cluster.retry(tried, failures, error);
    } finally {
      attempt?.end();
    }
  }
}

/** Asks `member`, and a second backend too if it straggles. Fails only once both have. */
function firstToAnswer(
  { cluster, pace, request }: Dispatch,
  tried: Set<Member>,
  member: Member,
  start: (member: Member) => Attempt,
): Promise<Attempt> {
  const startedAt = performance.now();
  const running = new Set<Attempt>();
  let timer: NodeJS.Timeout;
  cluster.noteRequest();
  return new Promise<Attempt>((resolve, reject) => {
    const launch = (next: Member): void => {
      const attempt = start(next);
      tried.add(next);
      running.add(attempt);
      attempt.begin().then(
        () => {
          if (!running.delete(attempt)) return;
          pace.slowest = Math.max(pace.slowest ?? 0, performance.now() - startedAt);
          for (const loser of running) loser.end();
          running.clear();
          resolve(attempt);
        },
        (error: unknown) => {
          attempt.end();
          if (running.delete(attempt) && running.size === 0) reject(error);
        },
      );
    };
    const hedge = (): void => {
      const other = cluster.substitute(tried);
      // If every backend is slow to answer, more requests would only make it worse.
      if (!other || other.isSilent) return;
      const lags = pace.slowest !== null && performance.now() - startedAt > STRAGGLER_FACTOR * pace.slowest;
      const allSilent = [...running].every((attempt) => attempt.member.isSilent);
      if (!allSilent && !(lags && running.size === 1 && cluster.takeHedge())) return;
      count('backend_hedges');
      log.info({ queryId: request.queryId, backend: member.node.name, to: other.node.name }, 'hedging a slow request');
      launch(other);
    };
    timer = setInterval(hedge, HEDGE_MILLISECONDS);
    launch(member);
  }).finally(() => {
    clearInterval(timer);
  });
}

/** One backend's try at a request. */
class Attempt {
  readonly member: Member;
  readonly reads = emptyReadStats();
  readonly #dispatch: Dispatch;
  readonly #controller = new AbortController();
  readonly #batches: AsyncIterator<Batch>;
  readonly #streams: boolean;
  readonly #held: Batch[] = [];
  readonly #holding: Holding;
  #isWhole = false;

  constructor(given: Dispatch, member: Member, request: FragmentRequest, streams: boolean) {
    this.member = member;
    this.#dispatch = given;
    this.#streams = streams;
    this.#holding = given.memory.holding("A backend's reply", 'Select fewer rows');
    this.#batches = given.send(member, request, this.reads, this.#controller.signal)[Symbol.asyncIterator]();
    member.requests.add(this.#controller);
    given.signal.addEventListener('abort', this.end);
  }

  /** Resolves with the first batch of a reply that streams, or with as much of any other as can be held. */
  async begin(): Promise<void> {
    this.#dispatch.signal.throwIfAborted();
    const most = Math.min(MOST_HELD_BYTES, this.#dispatch.memory.limit / 16);
    for (let bytes = 0; ; ) {
      const batch = await this.#receive();
      if (!batch) return;
      this.#held.push(batch);
      bytes += batchBytes(batch);
      if (this.#streams || bytes > most || !this.#holding.affords(bytes)) return;
      this.#holding.set(bytes);
    }
  }

  async next(): Promise<Batch | undefined> {
    return this.#held.shift() ?? (this.#isWhole ? undefined : this.#receive());
  }

  readonly end = (): void => {
    this.#holding.release();
    this.member.requests.delete(this.#controller);
    this.#dispatch.signal.removeEventListener('abort', this.end);
    if (this.#isWhole) return;
    this.#controller.abort(this.#dispatch.signal.reason ?? new GrebeError('CANCELLED', 'The reply is not needed.'));
    this.#batches.return?.().catch(() => {});
  };

  async #receive(): Promise<Batch | undefined> {
    try {
      const { done, value } = await this.#batches.next();
      // An ended generator looks like a whole reply.
      this.#controller.signal.throwIfAborted();
      this.#isWhole = done === true;
      return value;
    } catch (error) {
      if (isUnavailable(error)) this.#dispatch.cluster.report(this.member, error);
      throw error;
    }
  }
}
