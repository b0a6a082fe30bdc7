import { expect, test } from 'vitest';
import { randomVectors } from '../../core/kernels/vectors.testing.ts';
import { KiB, MiB } from '../../core/limits.ts';
import { emptyReadStats } from '../../core/read-stats.ts';
import { Arena } from './arena.ts';
import { buildIndex, firstWithTies, MemoryStorage, masked, search, vectorSource } from './indexes.testing.ts';
import { VectorSearcher } from './searcher.ts';

const storage = new MemoryStorage();
const vectors = randomVectors(1500, 70, 1);
const queries = randomVectors(6, 70, 2);

/** Counts the blocks that were made for one filter. */
class WatchedArena extends Arena {
  admitted = 0;

  admitPerFilter(bytes, evicted) {
    this.admitted++;
    return super.admitPerFilter(bytes, evicted);
  }
}

test.each([
  [1, 4 * MiB],
  [4, 4 * MiB],
  [8, 4 * MiB],
  [8, 200 * KiB],
])('%i-bit lists give the same hits once sifted, in %i bytes', async (bits, budget) => {
  const arena = new WatchedArena(budget);
  const searcher = new VectorSearcher(storage, budget, arena);
  const source = storage.add(buildIndex(vectors, { bits }).bytes, vectors.length);
  const truths = await Promise.all(queries.map((query) => search(searcher, [source], query, { k: Infinity })));
  for (const allows of [(row) => row % 3 === 0, (row) => row % 50 === 0, (row) => row === 1499]) {
    const filtered = masked(source, allows);
    for (const bound of ['statistical', 'deterministic']) {
      for (const [at, query] of queries.entries()) {
        const expected = truths[at].filter(({ row }) => allows(row));
        expect(await search(searcher, [filtered], query, { bound })).toEqual(firstWithTies(expected, 10));
      }
    }
  }
  expect(arena.admitted).toBeGreaterThanOrEqual(3);
});

test('a stream of new filters leaves the lists resident', async () => {
  const arena = new WatchedArena(MiB);
  const searcher = new VectorSearcher(storage, MiB, arena);
  const source = storage.add(buildIndex(vectors).bytes, vectors.length);
  const cached = async () => {
    const stats = emptyReadStats();
    await search(searcher, [source], queries[0], { stats });
    return [stats.listsProbed, stats.cacheHits, stats.cacheMisses];
  };
  expect(await cached()).toEqual([8, 0, 8]);
  for (let filter = 0; filter < 100; filter++) {
    await search(searcher, [{ ...vectorSource(vectors.slice(filter, filter + 100)), perFilter: true }], queries[0]);
  }
  expect(arena.admitted).toBe(100);
  expect(await cached()).toEqual([8, 8, 0]);
});
