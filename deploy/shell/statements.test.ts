import fc from 'fast-check';
import { expect, test } from 'vitest';
import { StatementSplitter } from './statements.ts';

function split(...pieces) {
  const splitter = new StatementSplitter();
  return [...pieces.flatMap((piece) => splitter.push(piece)), ...splitter.end()];
}

test('finds each statement, its ending and its place', () => {
  expect(split("-- a;\n SELECT '😀;' /* ; */ ;; DESC `;`\\G\r\nSELECT '\\G' # ;")).toEqual([
    { sql: "SELECT '😀;'", ending: ';', position: { line: 2, column: 2 } },
    { sql: 'DESC `;`', ending: '\\G', position: { line: 2, column: 25 } },
    { sql: "SELECT '\\G'", ending: '', position: { line: 3, column: 1 } },
  ]);
});

test('where the text is cut makes no difference', () => {
  const parts = [...";;''\"`-/*+#\n \\[],1a", '\\G ', '--', '/*', '*/'];
  const pieces = fc.array(
    fc.array(fc.constantFrom(...parts), { maxLength: 4 }).map((piece) => piece.join('')),
    { maxLength: 12 },
  );
  fc.assert(
    fc.property(pieces, (cut) => void expect(split(...cut)).toEqual(split(cut.join('')))),
    { seed: 1, numRuns: 3000 },
  );
});
