import { EditorState } from '@codemirror/state';
import { expect, test } from 'vitest';
import { offsetOf } from '../data/statement.ts';
import { chosenStatements, scriptStatements } from './statements.ts';

test.each([
  ['a; b|; c', ['b']],
  ['a;| b', ['a']],
  ['a;|b', ['a']],
  ['a;\n|\nb', ['a']],
  ['a;\n|  b', ['b']],
  ['a;\n-- about b|\nb', ['b']],
  ['a; -- about a|\nb', ['a']],
  ['|\n\na; b', ['a']],
  ["a ';' |x; b", ["a ';' x"]],
  ['a; b |x; c| y', ['x', 'c']],
  ['-- nothing|', []],
])('with the cursor or selection as in %j, %j would run', (marked, expected) => {
  const anchor = marked.indexOf('|');
  const head = Math.max(anchor, marked.lastIndexOf('|') - 1);
  const doc = marked.replaceAll('|', '');
  const chosen = chosenStatements(
    EditorState.create({ doc, selection: { anchor, head }, extensions: scriptStatements }),
  );
  expect(chosen.map(({ text }) => text)).toEqual(expected);
  for (const { text, start } of chosen) expect(doc.slice(start, start + text.length)).toBe(text);
});

test("the server's line and column lead to the word, also after an emoji", () => {
  const sql = "SELECT\n'😀', wrong";
  expect(sql.slice(offsetOf(sql, { line: 2, column: 6 }))).toBe('wrong');
});
