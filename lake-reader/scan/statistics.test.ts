import fc from 'fast-check';
import { expect, test } from 'vitest';
import { columnOf, valuesOf } from '../../core/columns/values.ts';
import { bindCall } from '../../core/expressions/bind-call.ts';
import { matchingRows } from '../../core/expressions/evaluate.ts';
import { columnRef, literal } from '../../core/expressions/expr.ts';
import { DOUBLE, INT, STRING } from '../../core/types.ts';
import { zoneMapOf } from '../parquet/zones.ts';
import { filterKey } from './filter-key.ts';
import { fixedValues, rowsHolding } from './key-filter.ts';
import { rangesThatMayMatch } from './statistics.ts';

const ROWS = 24;
const call = (name, ...args) => bindCall(name, args);
const on = (name, id, ...values) => call(name, columnRef(id, INT), ...values.map((value) => literal(value, INT)));

function zonesOf(values, pageRows, type = INT) {
  const zones = Array.from({ length: values.length / pageRows }, (_, page) => {
    const rows = values.slice(page * pageRows, (page + 1) * pageRows);
    const numbers = rows.filter((value) => value !== null && !Number.isNaN(value));
    const [min, max] = numbers.length > 0 ? [Math.min(...numbers), Math.max(...numbers)] : [null, null];
    const nullCount = rows.filter((value) => value === null).length;
    return { firstRow: page * pageRows, rowCount: pageRows, min, max, nullCount };
  });
  return zoneMapOf(type, zones);
}

const value = fc.option(fc.integer({ min: 0, max: 9 }), { freq: 4 });
const id = fc.constantFrom('a', 'b');
const { filter } = fc.letrec((tie) => ({
  filter: fc.oneof(
    { maxDepth: 3 },
    fc.tuple(fc.constantFrom('=', '<>', '<', '<=', '>', '>='), id, value).map((args) => on(...args)),
    fc.tuple(id, fc.array(value, { minLength: 1, maxLength: 5 })).map(([name, list]) => on('in', name, ...list)),
    fc.tuple(id, value, value).map((args) => on('between', ...args)),
    id.map((name) => on('is null', name)),
    tie('filter').map((term) => call('not', term)),
    fc.tuple(fc.constantFrom('and', 'or'), tie('filter'), tie('filter')).map((args) => call(...args)),
  ),
}));
const values = fc.array(value, { minLength: ROWS, maxLength: ROWS });

test('no row that passes is ruled out, by zones or by fixed values', () => {
  fc.assert(
    fc.property(filter, values, values, (condition, a, b) => {
      const columns = new Map(Object.entries({ a: columnOf(INT, a), b: columnOf(INT, b) }));
      const passing = [...matchingRows(condition, { rowCount: ROWS, columns })];
      const maps = { a: zonesOf(a, 2), b: zonesOf(b, 3) };
      const ranges = rangesThatMayMatch(condition, { start: 1, end: ROWS }, (name) => maps[name]);
      const edges = [0, ...ranges.flatMap(({ start, end }) => [start, end]), ROWS + 1];
      expect(edges).toEqual([...new Set(edges)].sort((x, y) => x - y));
      expect(passing.filter((row) => row > 0 && !ranges.some(({ start, end }) => row >= start && row < end))).toEqual(
        [],
      );

      const fixed = fixedValues(condition, 'a');
      if (fixed) expect(valuesOf(fixed)).toEqual(expect.arrayContaining(passing.map((row) => a[row])));
    }),
    { numRuns: 1000 },
  );
});

test.each([
  [on('=', 'a', 25), [[20, 30]]],
  [
    on('in', 'a', 95, 3, 7, 41, 50, 200),
    [
      [0, 10],
      [40, 60],
      [90, 100],
    ],
  ],
  [on('between', 'a', 15, 31), [[10, 40]]],
  [
    call('or', on('<', 'a', 10), on('>', 'a', 89)),
    [
      [0, 10],
      [90, 100],
    ],
  ],
  [call('and', on('>', 'a', 50), on('<', 'a', 20)), []],
  [call('or', on('=', 'a', 1), on('=', 'unknown', 1)), [[0, 100]]],
  [on('is null', 'a'), []],
])('filter %# keeps only its pages', (condition, expected) => {
  const zones = zonesOf([...Array(100).keys()], 10);
  const ranges = rangesThatMayMatch(condition, { start: 0, end: 100 }, (name) => (name === 'a' ? zones : null));
  expect(ranges.map(({ start, end }) => [start, end])).toEqual(expected);
});

test('NaN, which bounds leave out, is above every number', () => {
  const above = call('>', columnRef('x', DOUBLE), literal(5, DOUBLE));
  const all = { start: 0, end: 2 };
  expect(rangesThatMayMatch(above, all, () => zonesOf([1, Number.NaN], 2, DOUBLE))).toEqual([all]);
});

test('rowsHolding finds repeated values once', () => {
  const ascending = fc.array(fc.nat(12), { minLength: 1 }).map((list) => list.sort((a, b) => a - b));
  fc.assert(
    fc.property(ascending, ascending, (stored, wanted) => {
      expect([...rowsHolding(columnOf(INT, stored), columnOf(INT, wanted))]).toEqual(
        stored.flatMap((each, row) => (wanted.includes(each) ? [row] : [])),
      );
    }),
  );
});

test('filters that differ have different keys', () => {
  const among = (type, ...list) => call('in', columnRef('a', type), ...list.map((each) => literal(each, type)));
  const long = [...Array(500).keys()];
  const make = () => [
    among(STRING, 'x', 'y'),
    among(STRING, 'x",STRING:"y'),
    among(STRING, 'null'),
    among(STRING, null),
    among(DOUBLE, 0),
    among(DOUBLE, -0),
    among(INT, 0),
    among(INT, ...long),
    among(INT, ...long.with(400, 0)),
    on('in', 'b', 0),
  ];
  expect(new Set(make().map(filterKey)).size).toBe(make().length);
  expect(make().map(filterKey)).toEqual(make().map(filterKey));
});
