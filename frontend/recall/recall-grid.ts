import { mapConcurrently } from '../../core/concurrency.ts';
import type { Settings } from '../settings.ts';
import type { ColumnSearches } from './searches.ts';
import { countShared, Trial } from './trial.ts';

/** The recall that a choice of settings can be trusted to give at every k up to `CALIBRATED_K`. */
export type GridPoint = Readonly<{ nprobe: number; refineFactor: number; recall: number }>;

export const CALIBRATED_K = 1000;
export const ALL_LISTS = 2 ** 31;
export const MOST_QUERIES = 256;

/** A query's recall varies less at a larger k, so fewer queries measure it as well. */
const DEPTHS = [
  { k: 1, queries: MOST_QUERIES },
  { k: 10, queries: MOST_QUERIES },
  { k: 100, queries: 128 },
  { k: CALIBRATED_K, queries: 48 },
] as const;
/** 1, 2, 3, 4, 6, 8, 11, 16 and so on, to the most lists that an index can have. */
const NPROBES = [...new Set(Array.from({ length: 41 }, (_, step) => Math.round(2 ** (step / 2))))];
const REFINE_FACTORS = [0, 1.1, 1.25, 1.5, 2, 3, 4, 6, 8, 16, 32];
/** Candidates beyond these are counted as misses. */
const MOST_CANDIDATES = 8 * CALIBRATED_K;
/** Taken off the mean. */
const STANDARD_ERRORS = 2;
const QUERIES_AT_ONCE = 4;

/** One query's recall at one k, by probe width and then by refine factor. Wider probes repeat the last row. */
type Recalls = readonly (readonly number[])[];

/** Empty if no vector makes a fair query. */
export async function measureGrid(searches: ColumnSearches, queries: readonly Float32Array[]): Promise<GridPoint[]> {
  const measure = ([number, query]: [number, Float32Array]): Promise<Recalls[]> => {
    const ks = DEPTHS.filter((depth) => number < depth.queries).map((depth) => depth.k);
    return measureQuery(searches, query, ks);
  };
  const byQuery = await mapConcurrently(queries.entries(), QUERIES_AT_ONCE, measure);
  const samples = DEPTHS.map((_, depth) => byQuery.flatMap((byDepth) => byDepth.slice(depth, depth + 1)));
  if (samples.some((sample) => sample.length === 0)) return [];
  const widths = Math.max(...samples.flat().map((recalls) => recalls.length));
  return NPROBES.slice(0, widths).flatMap((nprobe, width) =>
    REFINE_FACTORS.map((refineFactor, factor) => {
      const recallIn = (recalls: Recalls): number => (recalls[width] ?? recalls.at(-1)!)[factor]!;
      return { nprobe, refineFactor, recall: Math.min(...samples.map((sample) => lowerBound(sample.map(recallIn)))) };
    }),
  );
}

/**
 * A neighbour is lost either because its list is not probed or because its estimate ranks it too low. One search of
 * all lists gives the second loss for every refine factor, so re-ranking is measured without reading a vector.
 */
async function measureQuery(searches: ColumnSearches, query: Float32Array, ks: readonly number[]): Promise<Recalls[]> {
  const deepest = Math.max(...ks);
  const trial = await Trial.of(searches, query, deepest);
  if (!trial) return [];
  const byEstimate = await trial.search(
    Math.min(deepest * REFINE_FACTORS.at(-1)!, MOST_CANDIDATES),
    probing(ALL_LISTS),
  );
  const byDepth: Recalls[] = [];
  for (const k of ks) {
    const best = byEstimate.slice(0, k);
    const reranked = REFINE_FACTORS.slice(1).map((factor) =>
      trial.recall(byEstimate.slice(0, Math.ceil(k * factor)), k),
    );
    const recalls: number[][] = [];
    for (const nprobe of NPROBES) {
      const found = await trial.search(k, probing(nprobe));
      const probed = countShared(found, best) / best.length;
      recalls.push([trial.recall(found, k), ...reranked.map((recall) => recall * probed)]);
      if (probed === 1) break;
    }
    byDepth.push(recalls);
  }
  return byDepth;
}

/** The statistical bound could make two frontends measure, and so choose, differently. */
function probing(nprobe: number): Partial<Settings> {
  return { ivf_nprobe: nprobe, refine_factor: 0, vector_bound: 'deterministic' };
}

function lowerBound(sample: readonly number[]): number {
  const mean = sample.reduce((sum, value) => sum + value, 0) / sample.length;
  const squares = sample.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return mean - STANDARD_ERRORS * Math.sqrt(squares / Math.max(sample.length - 1, 1) / sample.length);
}
