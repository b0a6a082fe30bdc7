import { type Timed, timeEach } from './timing.ts';
import type { Query } from './vectors.ts';

export type Search = Readonly<{ k: number; withVectors?: boolean; where?: string }>;

/** How a contender searches. What is left out takes its default. */
export type Setting = Readonly<{ index?: string; nprobe?: number; ef?: number; refine?: number; call?: string }>;

/** Settings that differ only in their width, narrowest first. So each finds more than the last, and takes longer. */
export type Ladder = readonly Setting[];

export type Answer = Readonly<{ ids: ArrayLike<number> }>;
export type Ask = (query: Query, search: Search, setting: Setting) => Promise<Answer>;

/** Grebe or a peer, loaded with the rows and ready to search. */
export type Contender = Readonly<{
  name: string;
  ladders(search: Search): readonly Ladder[];
  /** Answers the queries in turn and times each. */
  pass(queries: readonly Query[], search: Search, setting: Setting): Promise<Timed<Answer>>;
  /** If it serves several clients at once. */
  ask?: Ask;
  /** The ways to run a setting that give the same rows, if there are several. */
  variants?(setting: Setting): readonly Setting[];
  /** How often its caches have missed so far, if it tells. */
  cacheMisses?(): number;
  /** The bytes of stored vectors that a query reads, if it tells. */
  bytesRead?(query: Query, search: Search, setting: Setting): Promise<number>;
}>;

/** For a contender that is timed by the caller's clock. */
export function asking(ask: Ask): Pick<Contender, 'ask' | 'pass'> {
  return { ask, pass: (queries, search, setting) => timeEach(queries, (query) => ask(query, search, setting)) };
}

export const STEPS_PER_DOUBLING = 4;

/** Whole numbers from `least` to `most`, each about a fifth more than the last. */
export function widths(least: number, most: number): number[] {
  const first = Math.max(1, Math.min(least, most));
  const length = Math.ceil(STEPS_PER_DOUBLING * Math.log2(Math.max(most, 1) / first)) + 1;
  const steps = Array.from({ length }, (_, step) => Math.min(first * 2 ** (step / STEPS_PER_DOUBLING), most));
  return [...new Set(steps.map((width) => Math.max(1, Math.round(width))))];
}

/** Probes from as many lists as hold k rows up to all of them. */
export function probeLadder(setting: Setting, lists: number, rows: number, k: number): Ladder {
  return widths((lists * k) / rows, lists).map((nprobe) => ({ ...setting, nprobe }));
}

export function graphLadder(setting: Setting, k: number): Ladder {
  const candidates = k * (setting.refine ?? 1);
  return widths(candidates, Math.max(4 * candidates, 2048)).map((ef) => ({ ...setting, ef }));
}

/** One for each factor, where 0 is no refinement. */
export function refinedSettings(index: string, factors: readonly number[]): Setting[] {
  return factors.map((refine) => (refine ? { index, refine } : { index }));
}

export function describeSetting({ index, call, ...numbers }: Setting): string {
  const given = Object.entries(numbers).flatMap(([name, value]) => (value ? [`${name} ${value}`] : []));
  return [index, ...given, call].filter(Boolean).join(', ') || 'defaults';
}
