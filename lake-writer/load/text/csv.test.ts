import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { storedRow, storedVector, targetColumn } from '../../target.testing.ts';
import { inputOf, loaded, targetOf } from '../load.testing.ts';

const ITEMS = targetOf({ id: 'BIGINT NOT NULL', name: 'STRING', v: storedVector(2) });
const csv = (text, target = ITEMS, rest = {}) => loaded(inputOf('csv', text, rest), target);

const CLEAN = 'id,name,v\n1,Zoë,"[0.5, 1]"\n2,"b ""c""","[-2,3e0]"\n';
const CLEAN_VALUES = { id: [1n, 2n], name: ['Zoë', 'b "c"'], v: [Float32Array.of(0.5, 1), Float32Array.of(-2, 3)] };
const withDelimiter = (delimiter) => CLEAN.replace(/,(?![ 3])/g, delimiter);

test.each(
  Object.entries({
    'as it is': CLEAN,
    'with a byte-order mark': `\ufeff${CLEAN}`,
    'with CRLF': CLEAN.replaceAll('\n', '\r\n'),
    'with CR': CLEAN.replaceAll('\n', '\r'),
    'without a last line end': CLEAN.trimEnd(),
    'in UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le'),
    'in big-endian UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16(),
    gzipped: gzipSync(CLEAN),
    'with semicolons': withDelimiter(';'),
    'with tabs': withDelimiter('\t'),
    "with Excel's sep line": `sep=|\n${withDelimiter('|')}`,
    'with a space after each comma': CLEAN.replace('id,name,v', 'id, name, v').replace('1,Z', '1, Z'),
    'with blank lines': `\n${CLEAN.replace('\n2', '\n\n2')}\n,,\n  \n`,
    'with an empty column on the right': CLEAN.replaceAll('\n', ',\n'),
    'with the header in another case': CLEAN.replace('id,name', 'ID,Name '),
    'with vectors as NumPy prints them': CLEAN.replace('[0.5, 1]', '[ 0.5\n  1. ]'),
    'with vectors in braces or none': CLEAN.replace('[0.5, 1]', '{0.5,1}').replace('[-2,3e0]', '-2 3'),
    'with whole numbers as floats': CLEAN.replace('1,Z', '1.0,Z'),
  }),
)('reads a file %s', async (_, text) => {
  expect(await csv(text)).toEqual(CLEAN_VALUES);
});

test('reads a named encoding', async () => {
  expect(await csv(Buffer.from(CLEAN, 'latin1'), ITEMS, { encoding: 'windows-1252' })).toEqual(CLEAN_VALUES);
});

test('tells NULL from the empty string', async () => {
  const { name, v } = await csv('id,name,v\r\n1,,""\r\n2,"",\\N\r\n3,\\N,\r\n4,"\\N",\r\n');
  expect([name, v]).toEqual([
    [null, '', null, '\\N'],
    [null, null, null, null],
  ]);
  expect(await csv('a,b\n,\n""," "', targetOf({ a: 'STRING', b: 'STRING' }))).toEqual({
    a: [null, ''],
    b: [null, ' '],
  });
  expect(await csv('s\na\n\n""\n\n', targetOf({ s: 'STRING' }))).toEqual({ s: ['a', null, ''] });
});

test('keeps every digit, and reads nested values and bytes', async () => {
  const target = targetOf({ n: 'BIGINT', d: 'DECIMAL(22, 2)', b: 'BYTES', r: storedRow({ a: 'BIGINT', s: 'STRING' }) });
  const text = `n,d,b,r\n-9223372036854775807,12345678901234567890.12,AP8=,"{'s': 'it\\'s', ""a"": 9007199254740993}"`;
  expect(await csv(text, target)).toEqual({
    n: [-9223372036854775807n],
    d: [1234567890123456789012n],
    b: [Uint8Array.of(0, 255)],
    r: [[9007199254740993n, "it's"]],
  });
});

test('a column that the header leaves out takes its default', async () => {
  const target = [...ITEMS, targetColumn('tag', 'STRING', { defaultValue: "'none'" })];
  expect(await csv('id\n1', target)).toEqual({ id: [1n], name: [null], v: [null], tag: ['none'] });
});

test.each([
  ['id,name\n1,"a\nb"\nx,c', /^Line 4, column id of a.csv: 'x' does not fit BIGINT/],
  ['id,name\n1,a\n,b', /^Line 3, column id of a.csv: NULL is not allowed/],
  ['id\n1.000', /thousands or decimals/],
  ['id,v\n1,"[1,2,3]"', /^Line 2, column v .*3 elements/],
  ['id;v\n1;[0,5 1,5]', /^Line 2, column v .*expected a comma/],
  ['id,v\n1,[1 ... 2]', /NumPy has shortened/],
  ['id,v\n1,[1,2]', /^Line 2 of a.csv: it has 3 cells, but the header has 2/],
  ['id, name\n1, "a"', /a space stands before an opening quote/],
  ['id,name\n1', /^Line 2 of a.csv: it has 1 cell,/],
  ['id,name\n1,"a\n2,b\n', /^Line 2 of a.csv: a quote is never closed/],
  ['id,name\n1,"a"b"\n', /^Line 2 of a.csv: a quote stands inside/],
  ['id,nope\n1,2', /^Line 1 of a.csv: the table has no column "nope"/],
  ['id,ID\n1,2', /two columns are named id/],
  [',id\n0,1', /column 1 has no name.*index=False/],
  ['1,a\n2,b', /first line must name the columns/],
  [Buffer.from(CLEAN, 'latin1'), /^Line 2, column name .*not UTF-8/],
  [Buffer.from(CLEAN, 'utf16le'), /UTF-16 without a byte-order mark/],
  [gzipSync(CLEAN).subarray(0, 40), /^Cannot read a.csv as csv/],
])('refuses %j', async (text, message) => {
  await expect(csv(text, ITEMS, { name: 'a.csv' })).rejects.toThrow(message);
});

test('rows and line numbers carry over from block to block', async () => {
  const names = Array.from({ length: 30_000 }, (_, row) => `é"\r\n${'x'.repeat(row % 150)}`);
  const text = `id,name\r\n${names.map((name, row) => `${row},"${name.replace('"', '""')}"\r\n`).join('')}`;
  expect((await csv(text, ITEMS, { chunkBytes: 100_000 })).name).toEqual(names);
  await expect(csv(`${text}x,y`, ITEMS, { chunkBytes: 100_000 })).rejects.toThrow('Line 60002, column id');
});
