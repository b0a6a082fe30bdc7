import type { Batch } from '../core/columns/batch.ts';
import { fixedColumn } from '../core/columns/column.ts';
import { splitMatches } from '../core/expressions/matches.ts';
import { ROW_ADDRESS, SCORE } from '../core/operators/scan-columns.ts';
import { filterKey } from '../lake-reader/scan/filter-key.ts';
import { filterMask } from '../lake-reader/scan/filter-masks.ts';
import { bestRows } from '../lake-reader/terms/best-rows.ts';
import { RowScores } from '../lake-reader/terms/row-scores.ts';
import { scorerOf } from '../lake-reader/terms/scorer.ts';
import { countWords, type TermSearching } from '../lake-reader/terms/word-counts.ts';
import { type Fragment, type TermSource, WORD_COUNT, type WordCountSource } from '../optimizer/fragment.ts';
import { scanPieces } from './scan-task.ts';
import type { Task } from './task.ts';

// The tasks that read postings.

export async function runTermSearch(
  searching: TermSearching,
  fragment: Fragment,
  { k, keepTies }: TermSource,
): Promise<Batch | null> {
  const { filter, columns, scoring, wordCounts = null } = fragment;
  const scorer = await scorerOf(searching, scoring!, wordCounts);
  return bestRows(searching, scorer, { scoring: scoring!, k, keepTies, filter, columns });
}

export async function runWordCounts(searching: TermSearching, source: WordCountSource): Promise<Batch> {
  const counts = fixedColumn(WORD_COUNT.type, new Float64Array(await countWords(searching, source)));
  return { rowCount: counts.length, columns: new Map([[WORD_COUNT.id, counts]]) };
}

/** A scan to which only the rows that pass the filter's MATCHes are live, so that it reads no text to find them. */
export async function* scanMatches({ lake, views, stats, pause }: TermSearching, task: Task): AsyncIterable<Batch> {
  const { matches, rest } = splitMatches(task.fragment.filter);
  const filter = { condition: matches!, key: filterKey(matches!) };
  const narrowed = views.map(({ view, firstRow }) => ({ firstRow, view: { ...view, files: [...view.files] } }));
  for (const { unit, file } of task.scans) {
    const { table, files } = narrowed[unit]!.view;
    const whole = views[unit]!.view.files[file]!;
    if (files[file] === whole)
      files[file] = { ...whole, live: (await filterMask(lake, table, whole, filter, stats)).mask };
  }
  yield* scanPieces(lake, narrowed, { ...task, fragment: { ...task.fragment, filter: rest } }, stats, pause);
}

/** Adds `$score` to the rows of a scan or of a vector search. */
export async function* withScores(
  searching: TermSearching,
  fragment: Fragment,
  batches: AsyncIterable<Batch>,
): AsyncIterable<Batch> {
  const scores = new RowScores(searching, await scorerOf(searching, fragment.scoring!, fragment.wordCounts!));
  for await (const { rowCount, columns } of batches) {
    const values = await scores.at(columns.get(ROW_ADDRESS.id)!.values as Float64Array);
    yield { rowCount, columns: new Map(columns).set(SCORE.id, fixedColumn(SCORE.type, values)) };
  }
}
