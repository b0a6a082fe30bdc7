import { expect, test } from 'vitest';
import { MiB } from '../../core/limits.ts';
import type { Block } from './column-chunk.ts';
import { HotPages } from './hot-pages.ts';

/** How many of the 1 MiB pages get into a 64 MiB cache, when 16 rows of each are read again and again. */
function admitted(pageCount: number, rounds: number) {
  const hot = new HotPages(64 * MiB);
  let pages = Array.from({ length: pageCount }, () => ({ length: MiB }) as Block);
  for (let round = 0; round < rounds; round++) pages = pages.filter((page) => !hot.admits(page, 16));
  return pageCount - pages.length;
}

test('a page is kept once 256 of its rows have been read singly', () => {
  expect([admitted(10, 16), admitted(10, 17)]).toEqual([0, 10]);
});

test('rows spread evenly over more than the cache can hold keep no page', () => {
  expect(admitted(100, 1000)).toBe(0);
});
