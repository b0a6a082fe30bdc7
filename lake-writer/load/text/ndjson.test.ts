import { expect, test } from 'vitest';
import { LIMITS, MiB } from '../../../core/limits.ts';
import { storedVector, targetColumn } from '../../target.testing.ts';
import { inputOf, loaded, targetOf } from '../load.testing.ts';

const ITEMS = targetOf({ id: 'INT NOT NULL', name: 'STRING', v: storedVector(2), b: 'BYTES' });
const ndjson = (text, target = ITEMS, rest = {}) => loaded(inputOf('ndjson', text, rest), target);

test('reads members in any order and case, past blank lines and byte-order marks', async () => {
  const text = '\ufeff{"id":1,"v":[0.5,"NaN"]}\r\n\r\n\ufeff { "Name" : "\\u00e9\\n\\"" , "v":"[1, 2]", "id":"2" }';
  expect(await ndjson(text)).toEqual({
    id: [1, 2],
    name: [null, 'é\n"'],
    v: [Float32Array.of(0.5, NaN), Float32Array.of(1, 2)],
    b: [null, null],
  });
});

test('a member that is left out takes its default, and null stays NULL', async () => {
  const target = [targetColumn('n', 'INT', { defaultValue: '7' })];
  expect(await ndjson('{}\n{"n":null}\n{"n":1}\n{}', target)).toEqual({ n: [7, null, 1, 7] });
});

test('keeps every digit of bare numbers, and the JSON of a value for a STRING', async () => {
  const map = { type: 'MAP', key: 'INT', value: { type: 'ARRAY', element: 'BIGINT' } };
  const target = targetOf({ d: 'DECIMAL(20, 19)', m: map, s: 'STRING' });
  expect(
    await ndjson('{"d":0.1234567890123456789,"m":{"1":[9007199254740993,null]},"s":{"a": [1.10]}}', target),
  ).toEqual({
    d: [1234567890123456789n],
    m: [[[1, [9007199254740993n, null]]]],
    s: ['{"a": [1.10]}'],
  });
});

test.each([
  ['{"id":2.5}', /column id: '2.5' does not fit INT/],
  ['{"id":3000000000}', /column id: 3000000000 does not fit INT/],
  ['{"name":"a"}', /column id: NULL is not allowed/],
  ['{"id":[1]}', /column id: a list or an object does not fit/],
  ['{"id":1,"ID":2}', /column id: it is given twice/],
  ['{"id":1,"nope":2}', /: the table has no column "nope"/],
  ['{"id":1,"name":bare}', /column name: 'bare' is not a JSON value/],
  ['{"id":1,"name":"\\ud800"}', /column name: .*surrogate/],
  ['{"id":1,"b":"*"}', /column b: '\*' is not base64/],
  ['{"id":1,"v":[1,1e39]}', /column v: '1e39' does not fit FLOAT/],
  ['{"id":1,"v":[1,null]}', /column v: element 2 is NULL/],
  ['{"id":1,"v":[1,2,]}', /column v: expected a value/],
  ['{"id":1,"v":[1,2', /column v: .*the text ends/],
  ['{"id":1}{"id":2}', /: expected nothing more/],
  ['[{"id":1}]', /: it begins a JSON array/],
  [`{"id":1,"name":${'['.repeat(300)}`, /column name: values nest over 200 deep/],
])('refuses %s', async (line, message) => {
  await expect(ndjson(`{"id":0}\n\n${line}`)).rejects.toThrow(new RegExp(`^Line 3(, )?${message.source}`));
});

test('refuses a line over the limit', async () => {
  const line = `{"id":1,"name":"${'x'.repeat(LIMITS.loadedRowBytes)}"}`;
  await expect(ndjson(line, ITEMS, { chunkBytes: MiB })).rejects.toThrow('Line 1: the row is over 64 MiB');
});
