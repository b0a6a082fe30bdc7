import type { Column } from '../../columns/column.ts';
import { KeyTable, NO_KEY } from '../../columns/key-table.ts';
import { sliceColumn } from '../../columns/select.ts';
import { columnOf, valueAt } from '../../columns/values.ts';
import { type MatchOperator, phraseTest, type TextQuery, textQuery, type WordsTest } from '../../text/text-query.ts';
import { WORDS, wordsIn } from '../../text/words.ts';
import { BOOLEAN, STRING } from '../../types.ts';
import { toText } from '../coerce.ts';
import { call, type FunctionDefinition } from '../definition.ts';
import { nullOnNull, stepOf, testRows } from '../kernel.ts';
import { define } from './signature.ts';

// MATCH without postings, for text that is computed or joined. A scan answers it from lake-reader/terms.

function wordsTest(query: TextQuery, wanted: Int32Array): WordsTest {
  if (wanted.length === 0) return () => false;
  if (query.operator === 'match_phrase') return phraseTest(query, wanted);
  return (words, start, end) => {
    if (query.operator === 'match_all') return wanted.every((word) => words.subarray(start, end).includes(word));
    for (let at = start; at < end; at++) if (words[at] !== NO_KEY) return true;
    return false;
  };
}

function matcher(query: TextQuery, texts: Column): (row: number) => boolean {
  const known = new KeyTable();
  const test = wordsTest(query, known.add([columnOf(STRING, query.words)], query.words.length).numbers);
  const { offsets, children } = wordsIn(texts);
  const words = known.find(children, children[0]!.length);
  return (row) => test(words, offsets[row]!, offsets[row + 1]!);
}

function match(operator: MatchOperator, summary: string): FunctionDefinition {
  return {
    name: operator,
    usage: `text ${operator.toUpperCase()} words`,
    summary,
    arity: [2, 2],
    bind: (args) => call(operator, args.map(toText), BOOLEAN),
    evaluate: nullOnNull(([texts, queries], input) => {
      const queryAt = (row: number): TextQuery => textQuery(operator, valueAt(queries!, row) as string);
      if (queries!.length === 1) return testRows(input, matcher(queryAt(0), texts!));
      const step = stepOf(texts!);
      return testRows(input, (row) => matcher(queryAt(row), sliceColumn(texts!, row * step, row * step + 1))(0));
    }),
  };
}

export const TEXT_SEARCH: readonly FunctionDefinition[] = [
  match('match_any', 'Whether the text has any of the words. Also written `MATCH`. See [text search](text-search.md).'),
  match('match_all', 'Whether the text has all of the words.'),
  match(
    'match_phrase',
    "Whether the text has the words side by side. `'a b ~3'` allows gaps, and `~3+` keeps the order.",
  ),
  define(
    'tokenize(text)',
    'The words that MATCH sees, as an array.',
    [toText],
    WORDS,
    nullOnNull(([texts]) => wordsIn(texts!)),
  ),
];
