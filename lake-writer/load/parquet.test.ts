import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { afterAll, expect, test } from 'vitest';
import { MiB } from '../../core/limits.ts';
import { typeName } from '../../core/types.ts';
import { inferTable } from './infer.ts';
import { inputOf, loaded, targetOf } from './load.testing.ts';

const folder = mkdtempSync(join(tmpdir(), 'grebe-test-'));
afterAll(() => rmSync(folder, { recursive: true }));
const duckdb = await (await DuckDBInstance.create()).connect();

async function parquetOf(query) {
  const path = join(folder, 'rows.parquet');
  await duckdb.run(`COPY (${query}) TO '${path}'`);
  return readFileSync(path);
}

async function inferAndLoad(bytes) {
  const input = inputOf('parquet', bytes, { chunkBytes: MiB });
  const columns = (await inferTable([input], {})).columns.slice(1);
  return { types: columns.map(({ type }) => typeName(type)), values: await loaded(input, targetOf(columns)) };
}

test.each([
  ['255::UTINYINT', 'SMALLINT', 255],
  ['4294967295::UINTEGER', 'BIGINT', 4294967295n],
  ['18446744073709551615::UBIGINT', 'DECIMAL(20, 0)', 2n ** 64n - 1n],
  ['-1.25::DECIMAL(30, 2)', 'DECIMAL(30, 2)', -125n],
  ["'1969-12-31 23:59:59.5'::TIMESTAMP_MS", 'TIMESTAMP(3)', -500_000n],
  ["'1970-01-01 00:00:00.000000001'::TIMESTAMP_NS", 'TIMESTAMP(9)', 1n],
  ["'00:00:01.5'::TIME", 'TIME', 1500],
  ["'00112233-4455-6677-8899-aabbccddeeff'::UUID", 'STRING', '00112233-4455-6677-8899-aabbccddeeff'],
  ['[0.5, 2]::DOUBLE[]', 'VECTOR<FLOAT, 2>', Float32Array.of(0.5, 2)],
  ["MAP {'a': [1::UINTEGER, NULL]}", 'MAP<STRING, ARRAY<BIGINT>>', [['a', [1n, null]]]],
  ["{'a': 1, 'b': [{'c': 'x'}]}", 'ROW<a INT, b ARRAY<ROW<c STRING>>>', [1, [['x']]]],
])("DuckDB's %s is %s", async (value, type, expected) => {
  const bytes = await parquetOf(`SELECT CASE WHEN range = 1 THEN ${value} END AS c FROM range(3)`);
  expect(await inferAndLoad(bytes)).toEqual({ types: [type], values: { c: [null, expected, null] } });
});

test('columns stay aligned where batches end inside pages', async () => {
  const bytes = await parquetOf(
    'SELECT range::INT AS n, range(range, range + range % 3)::INT[] AS l FROM range(150000)',
  );
  const { n, l } = (await inferAndLoad(bytes)).values;
  expect(n).toEqual(Array.from({ length: 150_000 }, (_, row) => row));
  expect(l).toEqual(n.map((row) => [row, row + 1].slice(0, row % 3)));
});

test('a file without rows still has columns, and one that is cut short is refused', async () => {
  const bytes = await parquetOf("SELECT 1 AS n, 'a' AS s WHERE false");
  expect(await inferAndLoad(bytes)).toEqual({ types: ['INT', 'STRING'], values: {} });
  await expect(inferAndLoad(bytes.subarray(0, -1))).rejects.toThrow('Cannot read the body as parquet');
});
