import { type DistanceRange, MEASURES, type Measure } from '../../core/distance.ts';
import { CANDIDATE_BYTES, GROUP_ROWS } from '../../core/kernels/constants.ts';
import { type Address, MEASURE_CODES } from '../../core/kernels/kernels.ts';
import { emptyReadStats, type ReadStats } from '../../core/read-stats.ts';
import { type Arena, aligned, Workspace } from './arena.ts';
import type { Hits, SearchRequest } from './request.ts';
import { ALL_RANKS, type RankRange, TopK } from './top-k.ts';

/** Resident rows that are about to be scanned: an index list or a block of vectors. */
export type Visit = Readonly<{
  source: number;
  /** Their row numbers as i32. Their codes follow, at `codesAddress`. */
  address: Address;
  count: number;
  /** A bit for each allowed row, in 16-bit groups from `firstGroup` on; null allows all. */
  mask: Uint16Array | null;
  firstGroup: number;
}>;

export function groupsOf(rows: number): number {
  return Math.ceil(rows / GROUP_ROWS);
}

export function rowNumberBytes(count: number): number {
  return aligned(count * 4);
}

export function codesAddress(address: Address, count: number): Address {
  return address + rowNumberBytes(count);
}

/** The running search as kernels see it: the query in their memory, and the way from their candidates to its hits. */
export class Scan {
  /** Where candidates go. */
  top = new TopK();
  ranks: RankRange = ALL_RANKS;
  stats: ReadStats = emptyReadStats();
  /** Tells one search from the next. */
  serial = 0;
  measure = 0;
  bound: SearchRequest['bound'] = 'statistical';
  dimension = 0;
  query: Address = 0;
  querySquare = 0;
  /** The query as indexes take it: normalized under a cosine measure. */
  indexQuery: Address = 0;
  #coarseQuery: Address = 0;
  #coarsenedFrom: Address = 0;
  readonly #arena: Arena;
  readonly #coarseSpace: Workspace;
  readonly #querySpace: Workspace;
  readonly #maskSpace: Workspace;
  readonly #candidateSpace: Workspace;

  constructor(arena: Arena) {
    this.#arena = arena;
    this.#coarseSpace = new Workspace(arena);
    this.#querySpace = new Workspace(arena);
    this.#maskSpace = new Workspace(arena);
    this.#candidateSpace = new Workspace(arena);
  }

  start({ query, measure, k, range, bound, sharedThreshold }: SearchRequest, stats: ReadStats): void {
    const size = aligned(query.byteLength);
    this.serial++;
    this.#coarsenedFrom = 0;
    this.stats = stats;
    this.measure = MEASURE_CODES[measure];
    this.ranks = range ? this.#ranksOf(range, measure) : ALL_RANKS;
    this.top.reset(k, sharedThreshold, this.ranks);
    this.bound = bound;
    this.dimension = query.length;
    this.query = this.#querySpace.reserve(2 * size);
    this.indexQuery = this.query;
    this.#arena.floats.set(query, this.query >>> 2);
    this.querySquare = this.#arena.kernels.squaredNorm(this.query, query.length);
    if (MEASURES[measure].metric === 'cosine') {
      this.indexQuery += size;
      writeNormalized(query, this.#arena.floats, this.indexQuery >>> 2);
    }
  }

  /** A query of this search as centroids are bounded with, until the next call. */
  coarsen(query: Address): Address {
    if (this.#coarsenedFrom !== query) {
      const { coarsenQuery, coarseQueryBytes } = this.#arena.kernels;
      this.#coarseQuery = this.#coarseSpace.reserve(coarseQueryBytes(this.dimension));
      coarsenQuery(query, this.dimension, this.#coarseQuery);
      this.#coarsenedFrom = query;
    }
    return this.#coarseQuery;
  }

  #ranksOf({ min, max }: DistanceRange, measure: Measure): RankRange {
    const { rankOf } = this.#arena.kernels;
    const [near, far] = MEASURES[measure].nearest === 'asc' ? [min, max] : [max, min];
    return { first: rankOf(this.measure, near), last: rankOf(this.measure, far) };
  }

  /** Sends the candidates that `work` finds to another selection than the search's own. */
  into(top: TopK, work: () => void): void {
    const own = this.top;
    this.top = top;
    try {
      work();
    } finally {
      this.top = own;
    }
  }

  /** Copies a visit's mask to where a kernel can read it, until the next call. */
  maskOf({ mask, firstGroup, count }: Visit): Address {
    if (mask === null) return 0;
    const groups = groupsOf(count);
    const address = this.#maskSpace.reserve(groups * 2);
    const { halves } = this.#arena;
    for (let group = 0; group < groups; group++) halves[(address >>> 1) + group] = mask[firstGroup + group]!;
    return address;
  }

  /** Where a kernel writes the candidates among `rows` rows. */
  reserveCandidates(rows: number): Address {
    return this.#candidateSpace.reserve(rows * CANDIDATE_BYTES);
  }

  collect(candidates: Address, found: number): void {
    this.top.addEntries(this.#arena.ints, candidates >>> 2, found);
  }

  finish(): Hits {
    const { valueOfRank } = this.#arena.kernels;
    const { sources, rows, ranks } = this.top.hits();
    const distances = new Float32Array(ranks.buffer, ranks.byteOffset, ranks.length);
    for (let hit = 0; hit < ranks.length; hit++) distances[hit] = valueOfRank(this.measure, ranks[hit]!);
    return { sources, rows, distances };
  }
}

/** In double precision, where no finite query's norm overflows or vanishes. */
function writeNormalized(vector: Float32Array, target: Float32Array, start: number): void {
  let square = 0;
  for (let i = 0; i < vector.length; i++) square += vector[i]! * vector[i]!;
  const scale = 1 / Math.sqrt(square);
  for (let i = 0; i < vector.length; i++) target[start + i] = vector[i]! * scale;
}
