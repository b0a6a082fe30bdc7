import type { Settings } from '../settings.ts';
import type { ColumnSearches, Hits } from './searches.ts';

/** A vector with more copies than this says nothing about queries that the table does not hold. */
const MOST_COPIES = 256;

/** A row's vector as a query. Its own row and its copies are left out of every answer, as if it were new. */
export class Trial {
  readonly #searches: ColumnSearches;
  readonly #query: Float32Array;
  readonly #copies: ReadonlySet<number>;
  readonly #exact: Hits;

  private constructor(searches: ColumnSearches, query: Float32Array, copies: ReadonlySet<number>, exact: Hits) {
    this.#searches = searches;
    this.#query = query;
    this.#copies = copies;
    this.#exact = exact;
  }

  /** Searches exactly, for any k up to `deepest`. Null if the vector makes no fair query. */
  static async of(searches: ColumnSearches, query: Float32Array, deepest: number): Promise<Trial | null> {
    const { rows, distances } = await searches.nearest(query, deepest + MOST_COPIES, { use_vector_index: false });
    const own = searches.distanceToItself(query);
    const copies = new Set(rows.filter((_, at) => distances[at] === own));
    const isNeighbour = (_: number, at: number): boolean => distances[at] !== own && distances[at] !== null;
    const exact = { rows: rows.filter(isNeighbour), distances: distances.filter(isNeighbour) };
    return copies.size > MOST_COPIES || exact.rows.length === 0 ? null : new Trial(searches, query, copies, exact);
  }

  async search(k: number, settings: Partial<Settings>): Promise<number[]> {
    const { rows } = await this.#searches.nearest(this.#query, k + this.#copies.size, settings);
    return rows.filter((row) => !this.#copies.has(row)).slice(0, k);
  }

  /** The share of the k nearest rows that are among `found`. A row that ties with the k-th is as good as it. */
  recall(found: readonly number[], k: number): number {
    const { rows, distances } = this.#exact;
    const wanted = Math.min(k, rows.length);
    const nearest = rows.slice(0, Math.max(wanted, distances.lastIndexOf(distances[wanted - 1]!) + 1));
    return Math.min(countShared(found, nearest) / wanted, 1);
  }
}

export function countShared(some: readonly number[], others: readonly number[]): number {
  const known = new Set(others);
  return some.reduce((count, row) => count + Number(known.has(row)), 0);
}
