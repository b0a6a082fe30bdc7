import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatDate, formatDecimal, formatFloat, formatTimestamp } from './format.ts';
import { parseJson } from './json.ts';

test('a float is written with the fewest digits that read back', () => {
  const floats = fc.oneof(
    fc.float({ noNaN: true }),
    fc.float({ min: -2, max: 2, noNaN: true }),
    fc.integer().map((n) => Math.fround(n / 1000)),
  );
  const shortest = (value) =>
    [1, 2, 3, 4, 5, 6, 7, 8, 9]
      .map((digits) => Number(value.toPrecision(digits)))
      .find((x) => Math.fround(x) === value);
  const property = fc.property(floats, (value) => {
    const text = formatFloat(value);
    expect(Math.fround(Number(text)) === value && text.length <= String(shortest(value)).length).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 20_000 });
  expect([Math.sqrt(14), 0.1, -250, 1e-7, 16_777_216].map(formatFloat)).toEqual([
    '3.7416575',
    '0.1',
    '-250',
    '1e-7',
    '16777216',
  ]);
});

test('decimals, dates and timestamps before their zero', () => {
  expect([formatDecimal(-5n, 3), formatDecimal(120n, 0)]).toEqual(['-0.005', '120']);
  expect([-1, -719_162, 2_932_896].map(formatDate)).toEqual(['1969-12-31', '0001-01-01', '9999-12-31']);
  expect(formatTimestamp(-1n, { kind: 'timestamp', precision: 6, zoned: false })).toBe('1969-12-31 23:59:59.999999');
});

test('JSON keeps whole numbers past 2^53, and nothing else changes', () => {
  expect(parseJson('[9007199254740993, -9007199254740993, 1234567890123456, 0.12345678901234567, 1e20]')).toEqual([
    9007199254740993n,
    -9007199254740993n,
    1234567890123456,
    Number('0.12345678901234567'),
    1e20,
  ]);
});
