import { NO_KEY } from '../../core/columns/key-table.ts';
import type { RowMask } from '../../core/columns/row-mask.ts';
import type { ColumnWords, WordCounts } from '../../core/expressions/matches.ts';
import type { Pause } from '../../core/pause.ts';
import type { ReadStats } from '../../core/read-stats.ts';
import type { Lake } from '../scan/data-file-reader.ts';
import type { PlacedView } from '../scan/rows.ts';
import { type Postings, postingsAt } from './postings.ts';
import { type Terms, wordTerms } from './vocabulary.ts';

/** The buckets that a task searches by terms. */
export type TermSearching = Readonly<{ lake: Lake; views: readonly PlacedView[]; stats: ReadStats; pause: Pause }>;

/** What a segment's rows that are no longer live add to its counts: their words, and how many of them have each. */
type DeadCounts = Readonly<{ words: number; rows: Int32Array }>;

/** BM25's statistics over the live rows of some buckets. Those of different buckets add up. */
export async function countWords(
  { lake, views, stats, pause }: TermSearching,
  { column, words }: ColumnWords,
): Promise<WordCounts> {
  const sought = wordTerms(words);
  const counts: number[] = new Array(2 + words.length).fill(0);
  for (const { view } of views) {
    for (const [at, { file, live }] of view.files.entries()) {
      if (live?.count === 0) continue;
      counts[0]! += live?.count ?? file.rowCount;
      for (let start = 0; start < file.rowCount; ) {
        await pause();
        const postings = await postingsAt({ lake, table: view.table, file, stats }, column, start);
        const key = `${view.key}\0dead\0${at}\0${column}\0${start}`;
        const dead = live && (await lake.cache.get(key, async () => deadCounts(postings, live), deadBytes));
        addCounts(counts, postings, dead, sought);
        start = postings.end;
      }
    }
  }
  return counts;
}

function addCounts(counts: number[], postings: Postings, dead: DeadCounts | null, sought: Terms): void {
  const { start, end, offsets, firsts } = postings;
  counts[1]! += offsets[end - start]! - (dead?.words ?? 0);
  for (let at = 0; at < counts.length - 2; at++) {
    const term = postings.terms.find(sought, at);
    if (term !== NO_KEY) counts[2 + at]! += firsts[term + 1]! - firsts[term]! - (dead?.rows[term] ?? 0);
  }
}

function deadCounts({ start, end, terms, items, offsets }: Postings, live: RowMask): DeadCounts {
  const rows = new Int32Array(terms.size);
  const lastRows = new Int32Array(terms.size).fill(-1);
  let words = 0;
  for (let row = 0; row < end - start; row++) {
    if (live.has(start + row)) continue;
    words += offsets[row + 1]! - offsets[row]!;
    for (let at = offsets[row]!; at < offsets[row + 1]!; at++) {
      if (lastRows[items[at]!] !== row) rows[items[at]!]!++;
      lastRows[items[at]!] = row;
    }
  }
  return { words, rows };
}

function deadBytes({ rows }: DeadCounts): number {
  return rows.byteLength;
}
