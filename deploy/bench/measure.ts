import { percentile } from '../../frontend/recall/percentile.ts';
import type { Contender, Search, Setting } from './contender.ts';
import { type Neighbours, recallOf } from './exact.ts';
import { withProgress } from './progress.ts';
import { interleave, median, queriesPerSecond } from './timing.ts';
import type { Query } from './vectors.ts';

/** A contender's queries, with their exact answers. */
export type Course = Readonly<{ contender: Contender; queries: readonly Query[]; exact: readonly Neighbours[] }>;
export type Entry = Course & Readonly<{ setting: Setting }>;

export type Effort = Readonly<{
  rounds: number;
  /** The numbers of clients to measure throughput with. */
  clients: readonly number[];
  /** How long each round of several clients lasts. */
  seconds: number;
  /** An entry that would take longer spreads the queries over its rounds of one client. */
  longestPassSeconds?: number;
}>;

export type Measurement = Readonly<{
  contender: string;
  k: number;
  withVectors: boolean;
  setting: Setting;
  recall: number;
  /** Of one client, over all rounds. */
  medianMs: number;
  p95Ms: number;
  p99Ms: number;
  /** By the number of clients: the median of the rounds. */
  qps: Readonly<Record<number, number>>;
  /** A query's mean. */
  vectorBytesRead?: number;
}>;

const QUERIES_FOR_BYTES = 5;
const MOST_WARMING_ROUNDS = 30;

/** A query's median time is rough, since caches may be cold. */
export type Trial = Readonly<{ recall: number; ms: number }>;

export async function tryOut({ contender, queries, exact, setting }: Entry, search: Search): Promise<Trial> {
  const { answers, times } = await contender.pass(queries, search, setting);
  const found = answers.map(({ ids }) => ids);
  return { recall: recallOf(found, exact, search.k), ms: median(times) };
}

async function meanBytesRead({ contender, queries, setting }: Entry, search: Search): Promise<number | undefined> {
  if (!contender.bytesRead) return undefined;
  const sample = queries.slice(0, QUERIES_FOR_BYTES);
  let total = 0;
  for (const query of sample) total += await contender.bytesRead(query, search, setting);
  return total / sample.length;
}

/** Repeats a round for as long as it keeps getting faster, or caches are still filling. */
async function untilSteady({ cacheMisses }: Contender, rate: () => Promise<number>): Promise<void> {
  for (let [round, last] = [0, 0]; round < MOST_WARMING_ROUNDS; round++) {
    const missed = cacheMisses?.();
    const now = await rate();
    if (now <= last && cacheMisses?.() === missed) return;
    last = now;
  }
}

/** Times the entries in turn, after a round that warms them and gives their recall. */
export function measure(entries: readonly Entry[], search: Search, effort: Effort): Promise<Measurement[]> {
  const { k, withVectors = false } = search;
  const crowds = effort.clients.filter((clients) => clients > 1);
  const steps = entries.length * (1 + effort.rounds * (1 + crowds.length));
  return withProgress(`Timing K = ${k}${withVectors ? ' with vectors' : ''}`, steps, async (advance) => {
    const inTurn = <Result>(rounds: number, run: (entry: Entry) => Promise<Result>): Promise<Result[][]> =>
      interleave(rounds, entries, (entry) => run(entry).finally(advance));
    const trials = await inTurn(1, (entry) => tryOut(entry, search));

    // Throughput comes before latency, which then finds the server's code optimized.
    const rates = entries.map((): Record<number, number> => ({}));
    for (const clients of crowds) {
      const rate = async ({ contender: { ask }, queries, setting }: Entry): Promise<number> =>
        ask ? queriesPerSecond(queries, (query) => ask(query, search, setting), clients, effort.seconds) : 0;
      // Several clients reach threads, and caches, that one does not.
      for (const entry of entries) await untilSteady(entry.contender, () => rate(entry));
      const rounds = await inTurn(effort.rounds, rate);
      for (const [at, { contender }] of entries.entries()) if (contender.ask) rates[at]![clients] = median(rounds[at]!);
    }
    const asked = new Map<Entry, number>();
    const passes = await inTurn(effort.rounds, async (entry) => {
      const { contender, queries, setting } = entry;
      const { ms } = trials[entries.indexOf(entry)]![0]!;
      const count = Math.min(queries.length, Math.ceil((1000 * (effort.longestPassSeconds ?? Infinity)) / ms));
      const first = asked.get(entry) ?? 0;
      asked.set(entry, first + count);
      const share = Array.from({ length: count }, (_, at) => queries[(first + at) % queries.length]!);
      return (await contender.pass(share, search, setting)).times;
    });

    const measurements: Measurement[] = [];
    for (const [at, entry] of entries.entries()) {
      const times = passes[at]!.flat();
      const alone = median(passes[at]!.map((pass) => (1000 * pass.length) / pass.reduce((sum, ms) => sum + ms)));
      measurements.push({
        contender: entry.contender.name,
        k,
        withVectors,
        setting: entry.setting,
        recall: trials[at]![0]!.recall,
        medianMs: median(times),
        p95Ms: percentile(times, 0.95),
        p99Ms: percentile(times, 0.99),
        qps: effort.clients.includes(1) ? { 1: alone, ...rates[at] } : rates[at]!,
        vectorBytesRead: await meanBytesRead(entry, search),
      });
    }
    return measurements;
  });
}
