import { KiB } from '../../core/limits.ts';
import type { ReadCache } from '../cache.ts';
import type { Block } from './column-chunk.ts';

/** Reading one row from a file takes about as long as loading this much of a page into the cache. */
const ROW_COST_BYTES = 4 * KiB;
/** Counts start again once they add up to this share of the cache, so only a set of pages that fits it gets in. */
const CACHE_SHARE = 1 / 4;

const byCache = new WeakMap<ReadCache, HotPages>();

/** Tells when single rows have cost as much as their whole page would, which is then worth keeping. */
export class HotPages {
  readonly #costs = new Map<Block, number>();
  readonly #mostCost: number;
  #totalCost = 0;

  constructor(cacheBytes: number) {
    this.#mostCost = cacheBytes * CACHE_SHARE;
  }

  static of(cache: ReadCache): HotPages {
    return byCache.get(cache) ?? byCache.set(cache, new HotPages(cache.budgetBytes)).get(cache)!;
  }

  /** Whether earlier reads have made the page hot. If not, this read of `rowCount` rows counts towards it. */
  admits(page: Block, rowCount: number): boolean {
    const cost = this.#costs.get(page) ?? 0;
    if (cost >= page.length) return this.#costs.delete(page);
    const added = Math.min(rowCount * ROW_COST_BYTES, page.length);
    this.#costs.set(page, cost + added);
    this.#totalCost += added;
    if (this.#totalCost > this.#mostCost) {
      this.#costs.clear();
      this.#totalCost = 0;
    }
    return false;
  }
}
