import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import Papa from 'papaparse';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseJson } from '../core/text/json.ts';
import { Cluster, scratchWarehouse } from './cluster.testing.ts';

const warehouse = scratchWarehouse();
let db;
let tables = 0;

beforeAll(async () => {
  db = await Cluster.start(warehouse, { flags: ['--threads=1'] });
});
afterAll(() => db.close());

async function call(method, path, body, headers) {
  const reply = await fetch(`${db.url}/api/${path}`, { method, body, headers });
  expect(reply.status).toBe(200);
  return parseJson(await reply.text());
}
const query = (fields, headers, place = 'internal/default') =>
  call('POST', `query/${place}`, JSON.stringify(fields), headers);

/** Loads a new table, and gives the reply with the rows that the table then has. */
async function load(body, headers, table = `t${++tables}`) {
  await db.sql(`CREATE TABLE IF NOT EXISTS ${table} (id INT, name STRING, v ARRAY<FLOAT>)`);
  const reply = await call('PUT', `default/${table}/_stream_load`, body, headers);
  return { ...reply, rows: await db.rows(`SELECT * FROM ${table} ORDER BY id`) };
}

describe('/api/query', () => {
  test("answers in Doris's shapes", async () => {
    const stmt = "SELECT 9007199254740993 AS id, DATE '2024-02-29' AS day, [0.5, 2] AS v, ['a'] AS tags";
    expect(await query({ stmt }, {}, 'default_cluster/default')).toEqual({
      data: {
        type: 'result_set',
        meta: [
          ['id', 'BIGINT'],
          ['day', 'DATE'],
          ['v', 'ARRAY<DOUBLE>'],
          ['tags', 'ARRAY<STRING>'],
        ].map(([name, type]) => ({ name, type })),
        data: [[9007199254740993n, '2024-02-29', '[0.5, 2]', '["a"]']],
        time: expect.any(Number),
      },
      msg: 'success',
      code: 0,
    });
    expect(await query({ stmt: 'CREATE DATABASE made' })).toMatchObject({
      code: 0,
      data: { type: 'exec_status', status: {} },
    });
    expect((await query({ stmt: 'SELECT database()' }, {}, 'internal/made')).data.data).toEqual([['made']]);
  });

  test('applies limit only to a reply that is not streamed, and says when it cut one', async () => {
    const [stmt, buffered] = ['SELECT * FROM (VALUES (1), (2), (3)) AS t(n)', { 'x-doris-stream': 'false' }];
    expect((await query({ stmt, limit: 2 })).data.data).toHaveLength(3);
    expect(await query({ stmt, limit: 2 }, buffered)).toMatchObject({ data: { data: [[1], [2]] }, truncated: true });
    expect(await query({ stmt, limit: 3 }, buffered)).toMatchObject({ count: 0, truncated: false });
    expect(await db.rows('SHOW PROCESSLIST')).toEqual([]);
  });

  test.each([
    [{ stmt: 'SELECT * FROM nothing' }, 1, /^Failed to execute sql: UNKNOWN_TABLE/],
    [{ stmt: 'SELECT 1', is_sync: false }, 1, /is_sync/],
    [{ sql: 'SELECT 1' }, 403, /stmt/],
    [null, 403, /stmt/],
  ])('%j fails with a code', async (fields, code, data) => {
    expect(await query(fields)).toMatchObject({ code, data: expect.stringMatching(data) });
  });
});

describe('Stream Load', () => {
  const ROWS = [
    [1, 'é', [0.5, 2]],
    [2, '', null],
  ];
  const OBJECTS = ROWS.map(([id, name, v]) => ({ id, name, v }));

  test.each([
    ['tabs by default', '1\té\t[0.5, 2]\r\n\n2\t\t\\N', {}],
    ['gzip', gzipSync('1\té\t[0.5,2]\n2\t\t\n'), { compress_type: 'gz' }],
    [
      'longer separators',
      '1\x01\x02é\x01\x02[0.5,2]||2\x01\x02\x01\x02||',
      { column_separator: '\\x01\\x02', line_delimiter: '||' },
    ],
    [
      'names that are skipped',
      'a;b;c\n1;"é";[0.5,2]\n2;"";\n',
      { format: 'CSV_with_names', column_separator: ';', trim_double_quotes: 'true' },
    ],
    ['columns', 'title\né\tx\t[0.5,2]\t1\n\ty\t\t2\n', { columns: '`name`, unused, v, ID', skip_lines: '1' }],
    ['JSON lines', OBJECTS.map((row) => JSON.stringify(row)).join('\n'), { format: 'json', read_json_by_line: 'true' }],
    ['JSON objects', OBJECTS.map((row) => JSON.stringify(row, null, 1)).join(''), { format: 'json' }],
    [
      'jsonpaths in an array',
      JSON.stringify(
        ROWS.map(([k, n, e]) => ({ k, n, e, other: { a: ['}\\"', {}] } })),
        null,
        1,
      ),
      { format: 'json', strip_outer_array: 'true', jsonpaths: '["$.n", "$.k", "$.e"]', columns: 'name,id,v' },
    ],
  ])('reads %s', async (_, body, headers) => {
    expect(await load(body, headers)).toMatchObject({
      Status: 'Success',
      NumberLoadedRows: 2,
      LoadBytes: Buffer.byteLength(body),
      rows: ROWS,
    });
  });

  test('keeps quotes unless enclose names them, and tells of columns that it skipped', async () => {
    expect(await load('1,"a",x\n', { column_separator: ',', columns: 'id,name,nmae' })).toMatchObject({
      Message: expect.stringContaining('nmae'),
      rows: [[1, '"a"', null]],
    });
    const enclosed = await load("1,'a\\',\\\\'\n2,'\\N'\n", {
      column_separator: ',',
      columns: 'id,name',
      enclose: "'",
      escape: '\\',
    });
    expect(enclosed.rows).toEqual([
      [1, "a',\\", null],
      [2, '\\N', null],
    ]);
  });

  test('reads any text across the blocks of a large body', async () => {
    const text = fc.string({ unit: fc.constantFrom(...'",\n\r\\{}[] aé'), maxLength: 60, size: 'max' });
    const rows = fc.sample(text, { seed: 3, numRuns: 500 }).map((name, id) => [id, name.repeat(100), null]);
    const csv = Papa.unparse(rows, { quotes: [false, true, false] });
    expect(csv.length).toBeGreaterThan(2 ** 20);
    expect((await load(csv, { column_separator: ',', enclose: '"' })).rows).toEqual(rows);
    const json = JSON.stringify(rows.map(([id, name]) => ({ id, name })));
    expect((await load(json, { format: 'json', strip_outer_array: 'true' })).rows).toEqual(rows);
  });

  test('reads Arrow by name', async () => {
    const sql = "SELECT 'a' AS name, 1 AS id";
    const arrow = await (await db.post({ sql }, { accept: 'application/vnd.apache.arrow.stream' })).arrayBuffer();
    expect((await load(arrow, { format: 'arrow' })).rows).toEqual([[1, 'a', null]]);
  });

  test('loads a label once, unless that load failed', async () => {
    const send = (body) => load(body, { label: 'day-1' }, 'labelled');
    expect(await send('x\ta\t\n')).toMatchObject({ Status: 'Fail', rows: [] });
    expect(await send('1\ta\t\n')).toMatchObject({ Status: 'Success', Label: 'day-1', TxnId: 1 });
    expect(await send('2\tb\t\n')).toMatchObject({
      Status: 'Label Already Exists',
      ExistingJobStatus: 'FINISHED',
      rows: [[1, 'a', null]],
    });
  });

  test.each([
    ['1\ta\t\nx\tb\t\n', { max_filter_ratio: '1' }, /Line 2, column id/],
    ['1,a,\n', {}, /1 cells for 3 columns/],
    ['1\t"a\t\n', { enclose: '"' }, /never closed/],
    ['1\t"a"b\t\n', { enclose: '"' }, /text follows/],
    ['1\t2\n', { columns: 'id,id' }, /twice/],
    ['1\n', { columns: 'other' }, /names none/],
    ['[{"id": 1}]', { format: 'json' }, /strip_outer_array/],
    ['[{"id": 1}', { format: 'json', strip_outer_array: 'true' }, /ends before/],
    ['[{"id": 1}, 2]', { format: 'json', strip_outer_array: 'true' }, /not an object/],
    ['{"di": 1}', { format: 'json' }, /no column "di"/],
    ...Object.entries({
      where: 'id > 1',
      merge_type: 'DELETE',
      partial_columns: 'true',
      two_phase_commit: 'true',
      timezone: 'Asia/Shanghai',
      partitions: 'p1',
      columns: 'id, name = upper(id)',
      format: 'orc',
      column_separator: '\\x1',
    }).map(([name, value]) => ['1\ta\t\n', { [name]: value }, new RegExp(name)]),
    ['{}', { format: 'json', jsonpaths: '["$.a.b"]' }, /jsonpaths/],
  ])('%j with %j stores nothing', async (body, headers, message) => {
    expect(await load(body, headers, 'untouched')).toMatchObject({
      Status: 'Fail',
      Message: expect.stringMatching(message),
      rows: [],
    });
  });
});

test('a page on another site can make neither call', async () => {
  for (const [method, path] of [
    ['POST', 'query/internal/default'],
    ['PUT', 'default/untouched/_stream_load'],
  ]) {
    const reply = await fetch(`${db.url}/api/${path}`, {
      method,
      body: '',
      headers: { origin: 'http://other.example' },
    });
    expect(reply.status).toBe(403);
  }
});
