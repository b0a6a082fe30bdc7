import { expect, test } from 'vitest';
import { sliceBatch } from '../columns/batch.ts';
import { columnOf, valuesOf } from '../columns/values.ts';
import { columnRef } from '../expressions/expr.ts';
import { QueryMemory } from '../memory.ts';
import { BIGINT, DOUBLE, FLOAT_ARRAY, INT, STRING } from '../types.ts';
import { runAggregate, splitAggregate } from './aggregate.ts';
import { AGGREGATES_BY_NAME } from './aggregate-functions.ts';
import { collect, runOperators } from './run.ts';

const memory = new QueryMemory(1e9);

const DECIMAL = { kind: 'decimal', precision: 38, scale: 2 };

function callOf(name, type, distinct = false) {
  return { id: name, name, distinct, ...AGGREGATES_BY_NAME.get(name).bind([columnRef('x', type)], name) };
}

const valuesIn = (batches, id) => batches.flatMap((batch) => valuesOf(batch.columns.get(id)));

/** The column `id` of the result, which must be the same in one step and split over batches of two rows. */
async function aggregated(operator, column, id) {
  const whole = { rowCount: column.length, columns: new Map([['x', column]]) };
  const batches = [];
  for (let at = 0; at < column.length; at += 2) batches.push(sliceBatch(whole, at, Math.min(at + 2, column.length)));
  const { partial, final } = splitAggregate(operator);
  const parts = await Promise.all(batches.map((batch) => collect(runAggregate(partial, [batch], memory))));
  const direct = valuesIn(await collect(runAggregate(operator, batches, memory)), id);
  expect(valuesIn(await collect(runOperators(final, parts.flat().reverse(), memory)), id)).toEqual(direct);
  return direct;
}

async function total(name, type, values, distinct = false) {
  const operator = { kind: 'aggregate', groups: [], aggregates: [callOf(name, type, distinct)] };
  return (await aggregated(operator, columnOf(type, values), name))[0];
}

const MOST = 2n ** 63n - 1n;

test.each([
  ['count', INT, [], 0n],
  ['sum', INT, [], null],
  ['avg', DECIMAL, [null], null],
  ['min', STRING, [null, null, null], null],
  ['sum', BIGINT, [MOST, MOST, -MOST, -1n], MOST - 1n],
  ['sum', BIGINT, [-MOST, -1n], -MOST - 1n],
  ['sum', DECIMAL, [10n ** 37n, -3n, null, -5n], 10n ** 37n - 8n],
  ['sum', DECIMAL, [-3n, 1n], -2n],
  ['avg', BIGINT, [MOST, MOST, MOST, MOST], 2 ** 63],
  ['avg', DECIMAL, [100n, 100n, 0n], 6667n],
  ['max', DOUBLE, [1, Number.NaN, Infinity], Number.NaN],
  ['min', STRING, ['b', null, 'ab', 'c', 'abc'], 'ab'],
  ['any_value', FLOAT_ARRAY, [null, null, Float32Array.of(1, 2)], Float32Array.of(1, 2)],
])('%s, case %#', async (name, type, values, expected) => {
  expect(await total(name, type, values)).toEqual(expected);
});

test('DISTINCT counts a value once across batches', async () => {
  expect(await total('count', STRING, ['a', null, 'b', 'a', 'b'], true)).toBe(2n);
  expect(await total('avg', INT, [1, 1, 1, 4], true)).toBe(2.5);
});

test('a sum that does not fit is an error', async () => {
  await expect(total('sum', BIGINT, [MOST, 0n, 1n])).rejects.toThrow('overflows BIGINT');
  await expect(total('sum', DECIMAL, [10n ** 38n - 1n, 0n, 1n])).rejects.toThrow('overflows DECIMAL');
});

test('a sum stays exact past 2^53 in each word', async () => {
  const rowCount = 3 * 2 ** 20;
  const column = {
    ...columnOf(BIGINT, []),
    length: rowCount,
    values: new BigInt64Array(rowCount).fill(2n ** 33n - 1n),
  };
  const operator = { kind: 'aggregate', groups: [], aggregates: [callOf('sum', BIGINT)] };
  const batches = await collect(runAggregate(operator, [{ rowCount, columns: new Map([['x', column]]) }], memory));
  expect(valuesIn(batches, 'sum')).toEqual([BigInt(rowCount) * (2n ** 33n - 1n)]);
});

const PAIR = { kind: 'row', fields: ['a', 'b'].map((name) => ({ name, type: STRING })) };

test.each([
  [DOUBLE, [Number.NaN, 0, null, -0, -Number.NaN, null, 0], [2n, 3n, 2n]],
  [STRING, ['a\0', 'a', '', null, 'a'], [1n, 1n, 2n, 1n]],
  [{ kind: 'array', element: INT }, [[1], [], [null], null, [1, null], [1]], [1n, 1n, 1n, 2n, 1n]],
  [PAIR, [['ab', ''], ['a', 'b'], null, [null, null], ['a', 'b']], [1n, 1n, 2n, 1n]],
])('keys of type %j group in sorted order', async (type, values, counts) => {
  const aggregates = [{ id: 'n', name: 'count', args: [], distinct: false, type: BIGINT }];
  const operator = { kind: 'aggregate', groups: [{ id: 'g', expr: columnRef('x', type) }], aggregates };
  expect(await aggregated(operator, columnOf(type, values), 'n')).toEqual(counts);
});
