import { expect, test } from 'vitest';
import { typeName } from '../../core/types.ts';
import { inferTable } from './infer.ts';
import { inputOf, loaded, targetOf } from './load.testing.ts';

const infer = (format, text, choices = {}) => inferTable([inputOf(format, text)], choices);
const typesOf = ({ columns }) => Object.fromEntries(columns.map(({ name, type }) => [name, typeName(type)]));

test.each([
  [['1', '-20', ''], 'BIGINT'],
  [['1', '007'], 'STRING'],
  [['+1'], 'STRING'],
  [['12e3'], 'STRING'],
  [['9223372036854775808'], 'STRING'],
  [['1', '2.5', '1e-05', 'NaN'], 'DOUBLE'],
  [['0.30000000000000004', '1.000000014901161194e-01'], 'DOUBLE'],
  [['0.12345678901234567891'], 'STRING'],
  [['9007199254740993', '0.5'], 'STRING'],
  [['True', 'false'], 'BOOLEAN'],
  [['2024-02-29'], 'DATE'],
  [['2023-02-29'], 'STRING'],
  [['2024-02-29 10:00:00.5'], 'TIMESTAMP(6)'],
  [['2024-02-29T10:00:00Z'], 'TIMESTAMP(6) WITH LOCAL TIME ZONE'],
  [['2024-02-29T10:00:00+02:00'], 'STRING'],
  [['[0.5 1]', '"[1, 2]"'], 'VECTOR<FLOAT, 2>'],
  [['[0.5 1]', '[1]'], 'ARRAY<DOUBLE>'],
  [['[1 2]'], 'ARRAY<BIGINT>'],
  [['[citation needed]'], 'STRING'],
  [[''], 'STRING'],
])('the CSV cells %j are %s, and load as that', async (cells, type) => {
  const text = `k,c\n${cells.map((cell) => `a,${cell}\n`).join('')}`;
  const table = await infer('csv', text, { primaryKey: ['k'] });
  expect(typesOf(table).c).toBe(type);
  expect((await loaded(inputOf('csv', text), targetOf(table.columns), { inferred: true })).c).toHaveLength(
    cells.length,
  );
});

test('JSON strings stay text, objects become rows, and mixed values stay JSON', async () => {
  const text = '{"s":"1","r":{"a":1},"mixed":1,"tags":[]}\n{"r":{"b":null},"mixed":[1],"tags":["x"],"vec":[1,0]}';
  expect(typesOf(await infer('ndjson', text))).toEqual({
    id: 'BIGINT',
    s: 'STRING',
    r: 'ROW<a BIGINT, b STRING>',
    mixed: 'STRING',
    tags: 'ARRAY<STRING>',
    vec: 'VECTOR<FLOAT, 2>',
  });
});

test('the key is the one named, or else an added row number', async () => {
  expect(await infer('csv', 'ID,a\n1,2', { primaryKey: ['id', 'a'] })).toMatchObject({
    primaryKey: ['ID', 'a'],
    numbered: false,
  });
  expect(await infer('csv', 'ID,a\n1,2')).toMatchObject({ primaryKey: ['row_id'], numbered: true });
  await expect(infer('csv', 'id,row_id\n1,2')).rejects.toThrow('--primary-key');
  await expect(infer('csv', 'a\n1', { primaryKey: ['b'] })).rejects.toThrow('no column b');
});

test('of several vector columns, one must be named', async () => {
  const text = '{"place":[48.1,11.5],"e":[0.5],"s":"x"}';
  await expect(infer('ndjson', text)).rejects.toThrow(/place, e\. .*--vector-column/);
  await expect(infer('ndjson', text, { vectorColumn: 's' })).rejects.toThrow('hold no vectors');
  expect(typesOf(await infer('ndjson', text, { vectorColumn: 'E' }))).toMatchObject({
    place: 'ARRAY<DOUBLE>',
    e: 'VECTOR<FLOAT, 1>',
  });
});

test.each([
  ['BIGINT', '007', 7n],
  ['DOUBLE', '9007199254740993', 9007199254740992],
  ['BOOLEAN', '1', true],
])('an inferred %s refuses a later %s, which a declared one takes', async (type, cell, value) => {
  const [input, target] = [inputOf('csv', `c\n${cell}`), targetOf({ c: type })];
  expect(await loaded(input, target)).toEqual({ c: [value] });
  await expect(loaded(input, target, { inferred: true })).rejects.toThrow(`Line 2, column c: '${cell}' does not fit`);
});
