import { isDeepStrictEqual } from 'node:util';
import { type Search, type Setting, STEPS_PER_DOUBLING } from './contender.ts';
import { type Course, type Effort, type Entry, type Measurement, measure, type Trial, tryOut } from './measure.ts';
import { interleave, type Timed } from './timing.ts';

/** A setting this many times slower than the best so far cannot win, even if the machine was busy. */
const HOPELESS = 2.5;
const QUICK_QUERIES = 5;
const HEAT_MILLISECONDS = 40;
const HEAT_ROUNDS = 3;

/** Whether a ladder has reached what its index can give, as doubling the width found next to nothing more. */
export function hasLevelledOff(narrower: number, wider: number): boolean {
  return wider > 0.9 && wider - narrower < 0.0005;
}

/** The first position from 0 to `length` at which `isEnough` holds, as it does at all later ones. */
export async function firstEnough(
  length: number,
  start: number,
  isEnough: (position: number) => Promise<boolean>,
): Promise<number> {
  let [short, enough] = [-1, length];
  // Wide settings are slow to try, so the search climbs to them instead of halving the whole ladder.
  for (let at = Math.min(start, length - 1), stride = 1; enough - short > 1; ) {
    if (await isEnough(at)) enough = at;
    else short = at;
    if (enough === length) at = Math.min(short + stride, length - 1);
    else at = short === -1 ? Math.max(enough - stride, 0) : (short + enough) >> 1;
    stride = Math.min(2 * stride, STEPS_PER_DOUBLING);
  }
  return enough;
}

/** The mean of each query's best time, which is spared both cold caches and a busy machine. */
function meanOfBest(passes: readonly Timed<unknown>[]): number {
  const best = passes[0]!.times.map((_, query) => Math.min(...passes.map(({ times }) => times[query]!)));
  return best.reduce((sum, ms) => sum + ms) / best.length;
}

/** A rough time, from a few queries. */
async function quickMs({ contender, queries, setting }: Entry, search: Search): Promise<number> {
  const timeFirst = async (count: number, rounds: number): Promise<number> => {
    const [passes] = await interleave(rounds, [setting], () =>
      contender.pass(queries.slice(0, count), search, setting),
    );
    return meanOfBest(passes!);
  };
  const ms = await timeFirst(1, 2);
  return ms > HEAT_MILLISECONDS ? ms : timeFirst(QUICK_QUERIES, HEAT_ROUNDS);
}

/**
 * The narrowest setting of each ladder that reaches the recall on the course's queries, less those that are far too slow.
 * Recall decides nearly all of this, so a busy machine hardly changes it. `hints` are settings to try first.
 */
export async function finalists(
  course: Course,
  search: Search,
  target: number,
  hints: readonly Setting[] = [],
): Promise<Setting[]> {
  const found: Readonly<{ setting: Setting; ms: number }>[] = [];
  let [bestMs, lastPosition] = [Number.POSITIVE_INFINITY, 0];
  for (const ladder of course.contender.ladders(search)) {
    const tried = new Map<number, Trial>();
    const isEnough = async (position: number): Promise<boolean> => {
      const entry = { ...course, setting: ladder[position]! };
      // So few queries are so slow that they are asked only once.
      const quick = course.queries.length > QUICK_QUERIES ? await quickMs(entry, search) : undefined;
      if (quick !== undefined && quick > HOPELESS * bestMs) return true;
      const trial = await tryOut(entry, search);
      const [recall, ms] = [trial.recall, quick ?? trial.ms];
      tried.set(position, { recall, ms });
      const narrower = tried.get(position - STEPS_PER_DOUBLING)?.recall ?? 0;
      return recall >= target || ms > HOPELESS * bestMs || hasLevelledOff(narrower, recall);
    };
    const hinted = ladder.findIndex((setting) => hints.some((hint) => isDeepStrictEqual(hint, setting)));
    const position = await firstEnough(ladder.length, hinted >= 0 ? hinted : lastPosition, isEnough);
    const result = tried.get(position);
    if (!result || result.recall < target) continue;
    found.push({ setting: ladder[position]!, ms: result.ms });
    [bestMs, lastPosition] = [Math.min(bestMs, result.ms), position];
  }
  return found.filter(({ ms }) => ms <= HOPELESS * bestMs).map(({ setting }) => setting);
}

/** The fastest of the settings, after a short race if there are several. */
export async function winner(course: Course, search: Search, settings: readonly Setting[]): Promise<Entry | undefined> {
  const { contender, queries } = course;
  const entries = settings
    .flatMap((each) => contender.variants?.(each) ?? [each])
    .map((setting) => ({ ...course, setting }));
  if (entries.length < 2) return entries[0];
  // A batch call gains from many queries, so there are as many as time allows.
  const isQuick = queries.length > QUICK_QUERIES;
  const affordable = isQuick ? Math.ceil(HEAT_MILLISECONDS / (await quickMs(entries[0]!, search))) : 0;
  const heat = queries.slice(0, Math.max(1, affordable));
  const heats = await interleave(isQuick ? HEAT_ROUNDS : 1, entries, ({ setting }) =>
    contender.pass(heat, search, setting),
  );
  const best = heats.map(meanOfBest);
  return entries[best.indexOf(Math.min(...best))];
}

/** The contenders at one recall, each at its fastest setting. */
export type Match = Readonly<{
  k: number;
  withVectors: boolean;
  target: number;
  results: readonly Measurement[];
  /** The contenders that no setting takes there. */
  unreached: readonly string[];
}>;

export async function match(
  courses: readonly Course[],
  search: Search,
  target: number,
  effort: Effort,
  tune: typeof finalists = finalists,
): Promise<Match> {
  const [entries, unreached]: [Entry[], string[]] = [[], []];
  for (const course of courses) {
    const { name } = course.contender;
    console.error(`Choosing the settings of ${name} for a recall of ${target} at K = ${search.k}...`);
    const entry = await winner(course, search, await tune(course, search, target));
    if (entry) entries.push(entry);
    else unreached.push(name);
  }
  const results = await measure(entries, search, effort);
  return { k: search.k, withVectors: search.withVectors ?? false, target, results, unreached };
}
