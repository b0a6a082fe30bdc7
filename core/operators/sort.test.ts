import fc from 'fast-check';
import { expect, test } from 'vitest';
import { columnOf, valuesOf } from '../columns/values.ts';
import { columnRef } from '../expressions/expr.ts';
import { QueryMemory } from '../memory.ts';
import { BIGINT, DOUBLE, FLOAT, INT, STRING } from '../types.ts';
import { collect, runOperators } from './run.ts';

const memory = new QueryMemory(1e9);

const ODD_FLOATS = [
  null,
  Number.NaN,
  0,
  -0,
  -1.5,
  1.5,
  -3e38,
  2 ** -149,
  Number.POSITIVE_INFINITY,
  Number.NEGATIVE_INFINITY,
];
const VALUES = {
  float: ODD_FLOATS.map((x) => x && Math.fround(x)),
  double: [...ODD_FLOATS, 1e-300, -1e-300, 1e300, 1.5000000001],
  bigint: [null, 0n, 1n, -1n, 2n ** 63n - 1n, 2n ** 63n - 2n, -(2n ** 63n)],
  string: [null, 'key', 'key ', 'key 10', 'key 10000', 'key 10001', 'key 9', 'keyé'],
  int: [null, 0, -1, 1, 2 ** 31 - 1, -(2 ** 31)],
};

/** Where a value sorts, as two numbers: its class, then its place within the class. */
function place(value, { descending, nullsFirst, nanWithNulls }) {
  const outward = nullsFirst ? -1 : 1;
  if (value === null) return [3 * outward, 0];
  if (Number.isNaN(value)) return [nanWithNulls ? 2 * outward : descending ? -1 : 1, 0];
  return [0, value];
}

test('topK equals a stable sort of all rows, whatever the sizes of the batches', async () => {
  const cases = fc.record({
    type: fc.constantFrom(FLOAT, DOUBLE, INT, BIGINT, STRING),
    picks: fc.oneof(fc.array(fc.nat(), { maxLength: 30 }), fc.array(fc.nat(), { minLength: 1500, maxLength: 2500 })),
    key: fc.record({ descending: fc.boolean(), nullsFirst: fc.boolean(), nanWithNulls: fc.boolean() }),
    batchRows: fc.constantFrom(2, 700, 5000),
    limit: fc.constantFrom(1, 7, 900, Number.POSITIVE_INFINITY),
    offset: fc.constantFrom(0, 3),
  });
  const property = fc.asyncProperty(cases, async ({ type, picks, key, batchRows, limit, offset }) => {
    const values = picks.map((pick) => VALUES[type.kind][pick % VALUES[type.kind].length]);
    const rows = values.map((_, row) => row);
    const batches = Array.from({ length: Math.ceil(rows.length / batchRows) }, (_, at) => {
      const some = rows.slice(at * batchRows, (at + 1) * batchRows);
      return {
        rowCount: some.length,
        columns: new Map([
          [
            'v',
            columnOf(
              type,
              some.map((row) => values[row]),
            ),
          ],
          ['row', columnOf(INT, some)],
        ]),
      };
    });
    const sorted = await collect(
      runOperators([{ kind: 'topK', keys: [{ ...key, expr: columnRef('v', type) }], limit, offset }], batches, memory),
    );
    const expected = rows.toSorted((a, b) => {
      const [x, y] = [place(values[a], key), place(values[b], key)];
      return x[0] - y[0] || (key.descending ? -1 : 1) * (Number(x[1] > y[1]) - Number(x[1] < y[1]));
    });
    expect(sorted.flatMap((batch) => valuesOf(batch.columns.get('row')))).toEqual(
      expected.slice(offset, offset + limit),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 250 });
});

test.each([
  [Number.POSITIVE_INFINITY, 0, false],
  [90_000, 50_000, true],
])('a sort of many rows is stable across its parts, with limit %d and offset %d', async (limit, offset, descending) => {
  const key = { descending, nullsFirst: false, nanWithNulls: false };
  const rows = Array.from({ length: 200_000 }, (_, row) => row);
  // Mostly spread out, with ties, and every tenth one extreme.
  const values = rows.map((row) => (row % 10 ? ((row * 7919) % 50_021) / 8 : VALUES.double[(row / 10) % 14]));
  const batches = [0, 30_000, 30_001, 120_000].map((start, at, starts) => {
    const [v, row] = [values, rows].map((all) => all.slice(start, starts[at + 1]));
    return {
      rowCount: v.length,
      columns: new Map(Object.entries({ v: columnOf(DOUBLE, v), row: columnOf(INT, row) })),
    };
  });
  const sorted = await collect(
    runOperators([{ kind: 'topK', keys: [{ ...key, expr: columnRef('v', DOUBLE) }], limit, offset }], batches, memory),
  );
  const places = values.map((value) => place(value, key));
  const expected = rows.toSorted((a, b) => {
    const [x, y] = [places[a], places[b]];
    return x[0] - y[0] || (descending ? -1 : 1) * (Number(x[1] > y[1]) - Number(x[1] < y[1]));
  });
  expect(sorted.length).toBeGreaterThan(1);
  expect(sorted.flatMap((batch) => valuesOf(batch.columns.get('row'))).join()).toBe(
    expected.slice(offset, offset + limit).join(),
  );
});
