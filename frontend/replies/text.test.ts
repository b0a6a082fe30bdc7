import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import Papa from 'papaparse';
import { expect, test } from 'vitest';
import { columnOf } from '../../core/columns/values.ts';
import { formatFloat, formatValue } from '../../core/text/format.ts';
import { BIGINT, DATE, DOUBLE, FLOAT_ARRAY, INT, STRING, TIME } from '../../core/types.ts';
import { rowsResult } from '../result.ts';
import { csvReply } from './csv.ts';
import { textReader } from './json-values.ts';

const ofBits = (most) =>
  fc.integer({ min: 1, max: most }).chain((bits) => fc.bigInt(-(2n ** BigInt(bits)), 2n ** BigInt(bits) - 1n));
const decimals = fc.tuple(ofBits(54), fc.nat(9)).map(([digits, places]) => Number(`${digits}e-${places}`));

test.each([
  [INT, fc.integer()],
  [BIGINT, ofBits(63)],
  [DOUBLE, fc.oneof(fc.double(), decimals)],
  [DATE, ofBits(23).map(Number)],
  [TIME, fc.nat(86_399_999)],
  ...[0, 2, 30].map((scale) => [{ kind: 'decimal', precision: 38, scale }, ofBits(120)]),
  ...[0, 3, 6, 9].map((precision) => [{ kind: 'timestamp', precision, zoned: false }, ofBits(63)]),
])('%j is written as CAST gives it', (type, value) => {
  const values = fc.sample(value, { seed: 1, numRuns: 3000 });
  const read = textReader(columnOf(type, values));
  expect(values.map((_, row) => read(row))).toEqual(values.map((each) => formatValue(each, type)));
});

test('a vector has the digits that each of its floats has alone', () => {
  const bitsOf = (value) => new Int32Array(Float32Array.of(value).buffer)[0];
  const edges = Array.from({ length: 25 }, (_, exponent) => [bitsOf(2 ** -exponent), bitsOf(10 ** -exponent)]).flat();
  const nearEdges = edges.flatMap((bits) => Array.from({ length: 41 }, (_, step) => bits + step - 20));
  const spread = Array.from({ length: 100_000 }, (_, step) => (bitsOf(1e-7) + 2111 * step) | (step << 31));
  const floats = new Float32Array(Int32Array.from([...nearEdges, ...spread, 0]).buffer);
  const written = textReader(columnOf(FLOAT_ARRAY, [floats]))(0)
    .slice(1, -1)
    .split(',');
  expect(floats.filter((value, at) => written[at] !== formatFloat(value))).toHaveLength(0);
});

const csv = (type, values) =>
  text(
    csvReply(
      rowsResult(
        [{ name: 'a,b', type }],
        values.map((value) => [value]),
      ),
    ),
  );

test('text is quoted as a CSV library would, and never left as a formula', async () => {
  const piece = fc.constantFrom(...'a1 ,"\n\r\t=+-@\\N鸟\ufeff\uff01');
  const values = fc.sample(fc.option(fc.string({ unit: piece, maxLength: 4 })), { seed: 1, numRuns: 5000 });
  const dialect = {
    escapeFormulae: /^(?!-\d+$)[=+\-@\t\r]/,
    quotes: (cell) => cell === '' || cell === '\\N',
    newline: '\n',
  };
  expect(await csv(STRING, values)).toBe(`${Papa.unparse([['a,b'], ...values.map((value) => [value])], dialect)}\n`);
});

test('a nested value is one cell of JSON', async () => {
  expect(await csv(FLOAT_ARRAY, [[], [1], [0.1, -2], [1, Number.NaN], null])).toBe(
    '"a,b"\n[]\n[1]\n"[0.1,-2]"\n"[1,""NaN""]"\n\n',
  );
});
