import fc from 'fast-check';
import { expect, test } from 'vitest';
import { foldedVector, sortedRows } from './cells.ts';
import { resultOf } from './result.testing.ts';
import { MOST_ROWS, Result } from './result.ts';

const awkward = fc.string({ unit: fc.constantFrom(...'"\\[]{},:é漢😀\n\ufeffa') });
const cell = fc.oneof(awkward, fc.jsonValue({ maxDepth: 2 }), fc.array(awkward));

test('a reply reads the same however the network cuts it', () => {
  const replies = fc.array(awkward, { minLength: 1, maxLength: 4 }).chain((names) =>
    fc.record({
      columns: fc.constant(names.map((name) => ({ name, type: 'STRING' }))),
      rows: fc.array(fc.tuple(...names.map(() => cell))),
      stats: fc.constant({ elapsedMs: 1, nested: [[1, 2]] }),
      notice: awkward,
    }),
  );
  const property = fc.property(replies, fc.integer({ min: 1, max: 40 }), (reply, chunkBytes) => {
    const bytes = Buffer.from(JSON.stringify(reply));
    const result = new Result();
    for (let at = 0; at < bytes.length; at += chunkBytes) {
      result.add(bytes.subarray(at, at + chunkBytes));
      const last = result.rowCount - 1;
      if (last >= 0) expect(result.json(last, reply.columns.length - 1)).toBe(JSON.stringify(reply.rows[last].at(-1)));
    }
    expect(result.columns).toEqual(reply.columns);
    const rows = Array.from({ length: result.rowCount }, (_, row) =>
      reply.columns.map((_, at) => result.json(row, at)),
    );
    expect(rows).toEqual(reply.rows.map((row) => row.map((value) => JSON.stringify(value))));
    expect(result.ending()).toMatchObject({ stats: reply.stats, notice: reply.notice });
    expect(result.hasMore).toBe(false);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a reply that breaks off has no ending', () => {
  const reply = Buffer.from('{"columns":[{"name":"a","type":"INT"}],"rows":[[1],[2]],"stats":{"elapsedMs":1}}');
  for (let length = 0; length < reply.length; length++) {
    const result = new Result();
    result.add(reply.subarray(0, length));
    expect(() => result.ending()).toThrow();
  }
});

test('integers keep their digits, and the text null is not NULL', () => {
  const result = resultOf(
    ['a BIGINT', 'b ARRAY<BIGINT>', 'c STRING', 'd STRING'],
    '[[9007199254740993,[-9223372036854775808],"null",null]]',
  );
  expect([0, 1, 2, 3].map((at) => result.text(0, at))).toEqual([
    '9007199254740993',
    '[-9223372036854775808]',
    'null',
    null,
  ]);
});

test.each([
  [MOST_ROWS, false],
  [MOST_ROWS + 1, true],
])('of %i rows, some are left out: %s', (count, hasMore) => {
  const result = resultOf(['a INT'], `[${Array(count).fill('[1]')}]`);
  expect([result.rowCount, result.hasMore]).toEqual([MOST_ROWS, hasMore]);
});

test.each([
  ['BIGINT', '[[9007199254740993],[null],[9007199254740992],[-1]]', [1, 3, 2, 0]],
  ['DECIMAL(38, 2)', '[["10.00"],["-0.50"],["9.99"],["-0.05"]]', [1, 3, 2, 0]],
  ['DOUBLE', '[["NaN"],["Infinity"],[2],[null],[10]]', [3, 2, 4, 1, 0]],
  ['STRING', '[["b"],[""],["10"],["9"],[null]]', [4, 1, 2, 3, 0]],
])('%s sorts as in SQL', (type, rows, order) => {
  const result = resultOf([`a ${type}`], rows);
  expect([...sortedRows(result, 0, false)]).toEqual(order);
  expect([...sortedRows(result, 0, true)]).toEqual(order.toReversed());
});

test('only a long vector is folded', () => {
  expect(foldedVector('[1,2,3]')).toBeUndefined();
  expect(foldedVector('[0.123456,0,null,4,5,6,7]')).toEqual({ text: '[0.123, 0, null, …]', length: 7 });
});

test('an excerpt is the start of the text, wherever it is cut', () => {
  const text = 'é"\\\u0001😀\n'.repeat(3);
  const result = resultOf(['a STRING'], JSON.stringify([[text]]));
  for (let bytes = 1; bytes < result.jsonBytes(0, 0); bytes++) {
    const excerpt = result.excerpt(0, 0, bytes);
    expect(excerpt).toBe(`${text.slice(0, excerpt.length - 1)}…`);
    expect(Buffer.byteLength(JSON.stringify(excerpt))).toBeGreaterThan(bytes - 6);
  }
  expect(result.excerpt(0, 0, 1000)).toBe(text);
});
