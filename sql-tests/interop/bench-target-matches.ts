// What the cases of the targets share: remembered settings, and the table of ratios.

import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeSetting, type Search, type Setting } from '../../deploy/bench/contender.ts';
import type { Course, Effort, Measurement } from '../../deploy/bench/measure.ts';
import { describeSearch, figure, type TextTable } from '../../deploy/bench/tables.ts';
import { finalists, type Match, match } from '../../deploy/bench/tune.ts';
import type { BenchData } from './bench-data.ts';
import { KS } from './benchmarking.ts';
import { CACHE } from './setup.ts';

/** What the command line chose. */
export type Wanted = Readonly<{
  data: BenchData;
  recalls: readonly number[];
  ks?: readonly number[];
  rounds: number;
  retune?: boolean;
}>;
export type Outcome = Readonly<{
  tables: readonly TextTable[];
  matches?: readonly Match[];
  sweep?: readonly Measurement[];
}>;
export type Case = (wanted: Wanted) => Promise<Outcome>;

const TUNED = join(CACHE, 'bench-tuned');

export function effortOf({ rounds }: Wanted, clients: readonly number[] = [1]): Effort {
  return { rounds, clients, seconds: 0.4, longestPassSeconds: 0.7 };
}

export function searchesOf({ ks = KS }: Wanted): Search[] {
  return ks.map((k) => ({ k }));
}

/** A peer is tuned once, unless told otherwise. Grebe may have changed, so its last settings are only where its tuning starts. */
export function rememberingFinalists({ data, retune }: Wanted, context: string): typeof finalists {
  const latest = new Map<string, readonly Setting[]>();
  return async (course, search, target) => {
    const { contender, queries, exact } = course;
    const nearest = exact.map(({ ids }) => ids[0]);
    const inputs = JSON.stringify([
      data.name,
      context,
      contender.name,
      contender.ladders(search),
      search,
      target,
      queries.length,
      nearest,
    ]);
    const file = join(TUNED, `${createHash('sha256').update(inputs).digest('hex')}.json`);
    let settings: Setting[] | undefined = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
    if (!settings || retune || contender.name.startsWith('Grebe')) {
      settings = await finalists(course, search, target, settings ?? latest.get(contender.name));
      mkdirSync(TUNED, { recursive: true });
      writeFileSync(file, JSON.stringify(settings));
    }
    latest.set(contender.name, settings);
    return settings;
  };
}

/** A match for each search and recall. `context` tells apart contenders that have the same name and ladders. */
export async function matchesOf(
  wanted: Wanted,
  context: string,
  searches: readonly Search[],
  coursesFor: (k: number) => Promise<readonly Course[]>,
  effort: Effort = effortOf(wanted),
): Promise<Match[]> {
  const tune = rememberingFinalists(wanted, context);
  const matches: Match[] = [];
  for (const search of searches) {
    const courses = await coursesFor(search.k);
    for (const target of wanted.recalls) matches.push(await match(courses, search, target, effort, tune));
  }
  return matches;
}

/** A ratio is the other side's time over the first's. */
export type Goal = Readonly<{ least?: number; most?: number }>;

export function verdict(ratio: number, { least = 0, most = Number.POSITIVE_INFINITY }: Goal): string {
  return ratio >= least && ratio <= most ? 'met' : 'missed';
}

export type Comparison = Readonly<{
  title: string;
  first: string;
  /** The other contenders. One whose goal is null is only reported. */
  goals: Readonly<Record<string, Goal | null>>;
  /** A batch call has no median. */
  statistic?: 'median' | 'mean';
}>;

export function ratioTable(
  { title, first, goals, statistic = 'median' }: Comparison,
  matches: readonly Match[],
): TextTable {
  const msOf = ({ medianMs, qps }: Measurement): number => (statistic === 'median' ? medianMs : 1000 / qps[1]!);
  const compared = (ours: Measurement, theirs: Measurement, goal: Goal | null): Record<string, string> => {
    const judged = (ratio: number): string => `${figure(ratio)}${goal ? `, ${verdict(ratio, goal)}` : ''}`;
    const crowds = Object.keys(ours.qps)
      .map(Number)
      .filter((clients) => clients > 1);
    const rates = crowds.flatMap((clients) => [
      [`QPS at ${clients}`, `${figure(ours.qps[clients]!)} / ${figure(theirs.qps[clients]!)}`],
      [`QPS ratio at ${clients}`, judged(ours.qps[clients]! / theirs.qps[clients]!)],
    ]);
    return { Ratio: judged(msOf(theirs) / msOf(ours)), ...Object.fromEntries(rates) };
  };
  const rows = matches.flatMap((each) =>
    Object.entries(goals).flatMap(([name, goal]) => {
      const sides = [first, name].map((wanted) => each.results.find(({ contender }) => contender === wanted));
      const [ours, theirs] = sides;
      if (!theirs && !each.unreached.includes(name)) return [];
      const both = (cell: (side: Measurement) => string): string =>
        sides.map((side) => (side ? cell(side) : 'unreached')).join(' / ');
      return {
        Search: describeSearch(each),
        Target: String(each.target),
        Against: name,
        [statistic === 'median' ? 'Median ms' : 'Mean ms']: both((side) => figure(msOf(side))),
        ...(ours && theirs ? compared(ours, theirs, goal) : { Ratio: '' }),
        Recall: both(({ recall }) => recall.toFixed(4)),
        Settings: both(({ setting }) => describeSetting(setting)),
      };
    }),
  );
  return { title: `${title} Each pair is ${first} / the other.`, rows };
}
