import { expect, test } from 'vitest';
import { columnOf, valuesOf } from '../columns/values.ts';
import { bindCall } from '../expressions/bind-call.ts';
import { columnRef } from '../expressions/expr.ts';
import { QueryMemory } from '../memory.ts';
import { DOUBLE, INT } from '../types.ts';
import { runJoin } from './join.ts';
import { collect } from './run.ts';

const memory = new QueryMemory(1e9);

const batchOf = ({ id, type }, values) => ({
  rowCount: values.length,
  columns: new Map([[id, columnOf(type, values)]]),
});

async function joined(type, [l, left], [r, right], operator = '=') {
  const { args } = bindCall('=', [l, r]);
  const test =
    operator === '=' ? { keys: [args], condition: null } : { keys: [], condition: bindCall(operator, [l, r]) };
  const spec = { type, ...test, left: [l], right: [r], outputs: new Set(['l', 'r']) };
  const batches = await collect(runJoin(spec, [batchOf(l, left)], [batchOf(r, right)], memory));
  const column = (id) => batches.flatMap((batch) => valuesOf(batch.columns.get(id)));
  return { l: column('l'), r: column('r'), batchCount: batches.length };
}

test('NULL joins nothing, -0 joins 0, and left rows keep their order', async () => {
  const sides = [
    [columnRef('l', DOUBLE), [2, null, -0, Number.NaN]],
    [columnRef('r', DOUBLE), [null, Number.NaN, 0, 7, 0]],
  ];
  expect(await joined('full', ...sides)).toMatchObject({
    l: [2, null, -0, -0, Number.NaN, null, null],
    r: [null, null, 0, 0, Number.NaN, null, 7],
  });
});

test('decimals of different scales join by value', async () => {
  const decimal = (id, scale) => columnRef(id, { kind: 'decimal', precision: 38, scale });
  const result = await joined('inner', [decimal('l', 0), [10n ** 37n, 100n, 1n]], [decimal('r', 2), [100n, null]]);
  expect(result).toMatchObject({ l: [1n], r: [100n] });
});

test('a left row whose pairs span batches is unmatched only if none of them passes', async () => {
  const right = Array.from({ length: 100_000 }, (_, at) => at);
  const result = await joined('left', [columnRef('l', INT), [1, 0, 100_000]], [columnRef('r', INT), right], '>');
  expect(result.batchCount).toBeGreaterThan(2);
  expect(result.l.slice(0, 3)).toEqual([1, 0, 100_000]);
  expect(result.r).toEqual([0, null, ...right]);
});
