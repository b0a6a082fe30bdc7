import { expect, test } from 'vitest';
import { RowStore } from './row-store.ts';

test('rows that need several buffers come back in any order', () => {
  const bytes = Uint8Array.from({ length: 3 * 50 }, (_, at) => at);
  const store = new RowStore(3, 50, 3 * 7);
  for (const [start, end] of [
    [0, 2],
    [2, 30],
    [30, 50],
  ])
    store.append(bytes.subarray(3 * start, 3 * end));
  const rows = [0, 6, 7, 8, 49, 13, 14, 1];
  const target = new Uint8Array(3 * rows.length);
  store.gather(Int32Array.from(rows), target);
  expect([store.count, ...target]).toEqual([50, ...rows.flatMap((row) => [3 * row, 3 * row + 1, 3 * row + 2])]);
});
