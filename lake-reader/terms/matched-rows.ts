import { NO_KEY } from '../../core/columns/key-table.ts';
import { RowMask } from '../../core/columns/row-mask.ts';
import { call } from '../../core/expressions/definition.ts';
import type { Call, Expr } from '../../core/expressions/expr.ts';
import { type ColumnMatch, hasColumnMatch, isColumnMatch, queryOf } from '../../core/expressions/matches.ts';
import { phraseTest, type TextQuery } from '../../core/text/text-query.ts';
import { BOOLEAN } from '../../core/types.ts';
import { filterKey } from '../scan/filter-key.ts';
import { filterMask } from '../scan/filter-masks.ts';
import { type Postings, postingsAt, SEEK_RATIO, seek, type TermFile } from './postings.ts';
import { wordTerms } from './vocabulary.ts';

/** The stored rows of a file for which a condition that uses postings is `wanted`. Where it is NULL it is neither. */
export async function matchedRows(source: TermFile, condition: Expr, wanted = true): Promise<RowMask> {
  if (isColumnMatch(condition)) return rowsOfMatch(source, condition, wanted);
  if (!hasColumnMatch(condition)) {
    const { lake, table, file, stats } = source;
    const test = wanted ? condition : call('not', [condition], BOOLEAN);
    const filter = { condition: test, key: filterKey(test) };
    return (await filterMask(lake, table, { file, firstRow: 0, live: null }, filter, stats)).mask;
  }
  const { name, args } = condition as Call;
  if (name === 'not') return matchedRows(source, args[0]!, !wanted);
  const needsAll = (name === 'and') === wanted;
  let mask = RowMask[needsAll ? 'all' : 'none'](source.file.rowCount);
  for (const arg of args) {
    const other = await matchedRows(source, arg, wanted);
    if (needsAll) mask = mask.intersection(other);
    else mask.addFrom(other, 0, other.length, 0);
  }
  return mask;
}

async function rowsOfMatch(source: TermFile, match: ColumnMatch, wanted: boolean): Promise<RowMask> {
  const query = queryOf(match);
  const mask = RowMask.none(source.file.rowCount);
  for (let start = 0; query && start < mask.length; ) {
    const postings = await postingsAt(source, match.args[0].id, start);
    const { end, nulls } = postings;
    if (!wanted) for (let row = start; row < end; row++) if (nulls[row - start] === 0) mask.add(row);
    for (const rows of listsOfMatches(postings, query)) {
      if (wanted) for (let at = 0; at < rows.length; at++) mask.add(start + rows[at]!);
      else for (let at = 0; at < rows.length; at++) mask.delete(start + rows[at]!);
    }
    start = end;
  }
  return mask;
}

/** Between them, the lists hold the segment's rows that match. */
function listsOfMatches(postings: Postings, query: TextQuery): Uint16Array[] {
  const { firsts, rows, items, offsets } = postings;
  const sought = wordTerms(query.words);
  const words = new Int32Array(query.words.length).map((_, at) => postings.terms.find(sought, at));
  const lists = [...new Set(words)].map((word) =>
    word === NO_KEY ? rows.subarray(0, 0) : rows.subarray(firsts[word], firsts[word + 1]),
  );
  if (query.operator === 'match_any' || lists.length === 0) return lists;
  const withAll = lists.sort((a, b) => a.length - b.length).reduce(sharedRows);
  if (query.operator === 'match_all' || words.length === 1) return [withAll];
  const holdsPhrase = phraseTest(query, words);
  return [withAll.filter((row) => holdsPhrase(items, offsets[row]!, offsets[row + 1]!))];
}

function sharedRows(few: Uint16Array, many: Uint16Array): Uint16Array {
  const shared = new Uint16Array(few.length);
  const seeks = many.length > SEEK_RATIO * few.length;
  let count = 0;
  for (let at = 0, place = 0; at < few.length && place < many.length; at++) {
    const row = few[at]!;
    if (seeks) place = seek(many, place, many.length, row);
    else while (place < many.length && many[place]! < row) place++;
    if (many[place] === row) shared[count++] = row;
  }
  return shared.subarray(0, count);
}
