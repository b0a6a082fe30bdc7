import { expect, test } from 'vitest';
import { probeWidth } from './probe-width.ts';

test.each([
  // k, nprobe, total rows, allowed of 100,000 rows, lists in the index; then the lists and the allowed rows to reach.
  [10, 3, 1e5, null, 256, 3, 10],
  [10, 999, 1e5, 4, 256, 256, 4],
  [1, null, 1e5, null, 256, 16, 4000],
  [1000, null, 1e5, null, 256, 16, 4000],
  [1001, null, 1e5, null, 256, 16, 10_010],
  [10, null, 2e5, null, 64, 8, 2000],
  [10, null, 1e8, null, 4, 4, 1000],
  [10, null, 1e5, 25_000, 256, 64, 4000],
  [10, null, 1e5, 100, 256, 256, 100],
  [2 ** 53, null, 1e5, null, 256, 16, 1e5],
])(
  'k %d, nprobe %s, %d rows in all, %s allowed, %i lists',
  (k, nprobe, totalRows, count, listCount, lists, allowedRows) => {
    const source = { rowCount: 1e5, allowed: count && { count } };
    expect(probeWidth({ widthK: k, range: null, nprobe, totalRows }, source, listCount)).toMatchObject({
      lists,
      allowedRows,
    });
  },
);

test('a calibrated nprobe widens under a mask, which it was measured without', () => {
  const request = { widthK: 10, range: null, nprobe: 3, calibrated: true, totalRows: 1e5 };
  expect(probeWidth(request, { rowCount: 1e5, allowed: null }, 256).lists).toBe(3);
  expect(probeWidth(request, { rowCount: 1e5, allowed: { count: 10_000 } }, 256).lists).toBe(30);
});

test.each([
  // nprobe, allowed of 100,000 rows, lists in the index; then the most lists that a margin may reach.
  [null, null, 256, 55],
  [null, 50_000, 256, 110],
  [null, 100, 256, 256],
  [3, null, 256, 0],
])('nprobe %s with %s allowed and %i lists leaves a margin up to %i', (nprobe, count, listCount, mostLists) => {
  const source = { rowCount: 1e5, allowed: count && { count } };
  for (const k of [1, 1000])
    expect(probeWidth({ widthK: k, range: null, nprobe, totalRows: 1e5 }, source, listCount).mostLists).toBe(mostLists);
});
