import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BIGINT, INT, STRING } from '../types.ts';
import { noteDictionaryCodes } from './dictionary-codes.ts';
import { KeyTable, NO_KEY } from './key-table.ts';
import { sliceColumn, takeColumn } from './select.ts';
import { columnOf, valuesOf } from './values.ts';

const fromDictionary = (words) => {
  const dictionary = columnOf(STRING, words);
  return (picks) => {
    const codes = Int32Array.from(picks, (pick) => pick % words.length);
    const column = takeColumn(dictionary, codes);
    noteDictionaryCodes(column, { dictionary, codes });
    return sliceColumn(column, 3, column.length);
  };
};
const among = (type, values) => (picks) =>
  columnOf(
    type,
    picks.map((pick) => values[pick % values.length]),
  );
const [lower, reordered] = [fromDictionary(['a', 'b', 'c']), fromDictionary(['c', 'd', 'a', 'B'])];
const upper = (picks) => {
  const column = lower(picks);
  return { ...column, values: column.values.map((byte) => byte - 32) };
};

test.each([
  ['INT', [among(INT, [0, 1, -1, null, 70_000, 2 ** 31 - 1]), among(INT, [1, 2, 0])]],
  ['BIGINT', [among(BIGINT, [0n, 1n, 2n ** 32n, 2n ** 32n + 1n, -1n, null]), among(BIGINT, [1n, 5n])]],
  ['dictionary-encoded STRING', [lower, reordered, upper]],
])('%s keys get the numbers that a Map gives them', (_, makers) => {
  const steps = fc.array(
    fc.tuple(fc.constantFrom(...makers), fc.array(fc.nat(), { minLength: 300, maxLength: 310 }), fc.boolean()),
    { maxLength: 6 },
  );
  const property = fc.property(steps, (batches) => {
    const [table, model] = [new KeyTable(), new Map()];
    for (const [make, picks, adds] of batches) {
      const column = make(picks);
      const values = valuesOf(column);
      for (const value of adds ? values : []) if (!model.has(value)) model.set(value, model.size);
      const numbers = adds ? table.add([column], column.length).numbers : table.find([column], column.length);
      expect([...numbers]).toEqual(values.map((value) => model.get(value) ?? NO_KEY));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});
