import { LRUCache } from 'lru-cache';
import type { UnitRef } from '../optimizer/fragment.ts';

const MOST_TABLES = 10_000;

/**
 * Gives each bucket the thread that caches it. Threads take a table's buckets in turn as they are first met, and keep
 * them whatever a query prunes and whichever other buckets come or go.
 */
export class Homes {
  readonly #threads: number;
  readonly #tables = new LRUCache<string, Readonly<{ first: number; homes: Map<number, number> }>>({
    max: MOST_TABLES,
  });
  #tablesMet = 0;

  constructor(threads: number) {
    this.#threads = threads;
  }

  in(table: string): (unit: UnitRef) => number {
    // Starting each table at another thread spreads single-bucket tables.
    if (!this.#tables.has(table)) this.#tables.set(table, { first: this.#tablesMet++, homes: new Map() });
    const { first, homes } = this.#tables.get(table)!;
    return ({ bucket }) => homes.get(bucket) ?? homes.set(bucket, (first + homes.size) % this.#threads).get(bucket)!;
  }
}
