import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LAST_RANK } from '../../core/kernels/constants.ts';
import { createSharedThreshold } from './shared-threshold.ts';
import { TopK } from './top-k.ts';

function select(ranks, k, shared = null) {
  const top = new TopK();
  top.reset(k, shared);
  for (let row = 0; row < ranks.length; row++) top.add(ranks[row], 0, row);
  return top.hits().rows.sort();
}

test('keeps the k lowest ranks and their ties', () => {
  const rank = fc.oneof(
    fc.integer({ min: -3, max: 3 }),
    fc.integer({ min: -LAST_RANK, max: LAST_RANK }),
    fc.constant(LAST_RANK),
  );
  const k = fc.oneof(fc.integer({ min: 1, max: 60 }), fc.constant(2 ** 53));
  const property = fc.property(fc.array(rank, { maxLength: 300, size: 'max' }), k, (ranks, k) => {
    const last = ranks.toSorted((a, b) => a - b)[k - 1] ?? LAST_RANK;
    expect([...select(ranks, k)]).toEqual(ranks.flatMap((each, row) => (each <= last ? [row] : [])));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('selects a million of three million rows that arrive farthest first', () => {
  const rows = select(
    new Int32Array(3e6).map((_, row) => -row),
    1e6,
  );
  expect([rows.length, rows[0]]).toEqual([1e6, 2e6]);
});

test('a million ties all stay', () => {
  expect(select(new Int32Array(1e6), 1).length).toBe(1e6);
});

test.each([-2e9, -1, 0, 2e9])('a shared threshold of %i only ever falls, and keeps its ties', (rank) => {
  const shared = createSharedThreshold();
  expect([...select([LAST_RANK], 2, shared)]).toEqual([0]);
  expect([...select([rank, rank - 1, rank + 1], 2, shared)]).toEqual([0, 1]);
  expect([...select([rank + 1, rank + 2], 2, shared)]).toEqual([]);
  expect([...select([rank + 1, rank], 2, shared)]).toEqual([1]);
});
