import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RowMask } from './row-mask.ts';

const LENGTH = 130;
const bits = fc.array(fc.boolean(), { minLength: LENGTH, maxLength: LENGTH });
const position = fc.integer({ min: 0, max: LENGTH });
const rowsOf = (flags) => flags.flatMap((isSet, row) => (isSet ? [row] : []));
const contentOf = (mask) => ({ count: mask.count, rows: [...mask.rowsBetween(0, mask.length)] });
const expected = (flags) => ({ count: rowsOf(flags).length, rows: rowsOf(flags) });

function maskOf(flags) {
  const mask = RowMask.none(flags.length);
  mask.addNew(Int32Array.from(rowsOf(flags)));
  return mask;
}

test('ranges that start and end anywhere in a word are listed, counted and copied', () => {
  fc.assert(
    fc.property(bits, bits, position, position, position, fc.boolean(), (from, onto, a, b, place, isFull) => {
      const [start, end] = [Math.min(a, b), Math.max(a, b)];
      expect([...maskOf(from).rowsBetween(start, end)]).toEqual(rowsOf(from.slice(start, end)));
      expect(maskOf(from).countBetween(start, end)).toBe(rowsOf(from.slice(start, end)).length);

      const to = Math.min(place, LENGTH - (end - start));
      const target = maskOf(onto);
      target.addFrom(isFull ? null : maskOf(from), start, end, to);
      const isAdded = (row) => row >= to && row < to + end - start && (isFull || from[row - to + start]);
      expect(contentOf(target)).toEqual(expected(onto.map((isSet, row) => isSet || isAdded(row))));
    }),
  );
});

test('an intersection holds the rows of both', () => {
  fc.assert(
    fc.property(bits, bits, (a, b) => {
      expect(contentOf(maskOf(a).intersection(maskOf(b)))).toEqual(expected(a.map((isSet, row) => isSet && b[row])));
    }),
  );
});
