import { request } from 'node:http';
import { tableFromIPC } from 'apache-arrow';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Cluster } from './cluster.testing.ts';
import { FIXTURE_DATABASE, FIXTURE_WAREHOUSE, loadExpected } from './fixtures/fixtures.ts';

let cluster;
beforeAll(async () => {
  cluster = await Cluster.start(FIXTURE_WAREHOUSE, { backends: 1, database: FIXTURE_DATABASE });
});
afterAll(() => cluster.close());

const postText = (body) => fetch(`${cluster.url}/v1/sql`, { method: 'POST', body });
const accepting = (accept, sql) => cluster.post({ sql }, { accept });

describe('replies', () => {
  test('JSON keeps every digit of a BIGINT, in parameters too', async () => {
    const response = await postText(
      '{"sql": "SELECT ? AS n, 1.50 AS d, CAST(\'NaN\' AS DOUBLE) AS x, [1, 2] AS a", "params": [-9007199254740993]}',
    );
    expect(await response.text()).toContain('"rows":[[-9007199254740993,"1.50","NaN",[1,2]]]');
  });

  test('a vector parameter may be its bytes in base64', async () => {
    const select = (float32) => cluster.post({ sql: 'SELECT ?', params: [{ float32 }] });
    const { columns, rows } = await (await select('AACAPwAAIMA=')).json();
    expect([columns[0].type, rows]).toEqual(['ARRAY<FLOAT>', [[[1, -2.5]]]]);
    for (const damaged of ['AACAPwAA', 'AACAP*wAAIMA=', 'AACAPwAAIMA', '[1, 2]'])
      expect((await (await select(damaged)).json()).error.message).toContain('not a whole number of floats');
  });

  test('NDJSON has an object a line, and loses no column to a repeated name', async () => {
    const response = await accepting(
      'application/x-ndjson',
      "SELECT id, id, 'é\\n' AS `\"é` FROM flat_l2 ORDER BY 1 LIMIT 2",
    );
    const ids = loadExpected('flat_l2')
      .rows.slice(0, 2)
      .map(([id]) => Number(id));
    expect(
      (await response.text())
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toEqual(ids.map((id) => ({ id, id_1: id, '"é': 'é\n' })));
  });

  test('CSV tells NULL from empty text and keeps formulas as text', async () => {
    const response = await accepting('text/csv', "SELECT NULL a, '' b, '=1+1' c, -2.5 d, 'x,\"y' e, [1, 2] f");
    expect(await response.text()).toBe('a,b,c,d,e,f\n,"","\'=1+1",-2.5,"x,""y","[1,2]"\n');
  });

  test('an Arrow stream holds the same values, and a schema even with no rows', async () => {
    const read = async (sql) =>
      tableFromIPC(await (await accepting('application/vnd.apache.arrow.stream', sql)).arrayBuffer());
    const sql = 'SELECT c_bigint, c_boolean, c_string, c_strings FROM all_types ORDER BY id LIMIT 20 OFFSET 1';
    const rows = (await read(sql))
      .toArray()
      .map((row) => [row.c_bigint, row.c_boolean, row.c_string, row.c_strings?.toJSON() ?? null]);
    expect(rows).toEqual(
      (await cluster.rows(sql)).map(([big, ...rest]) => [big === null ? null : BigInt(big), ...rest]),
    );
    expect((await read('SELECT id FROM never_written')).schema.names).toEqual(['id']);
  });

  test('a long reply streams whole', async () => {
    const rows = await cluster.rows('SELECT array_repeat(id, 2000) FROM flat_l2');
    expect(rows.map(([ids]) => String(ids[1999])).sort()).toEqual(
      loadExpected('flat_l2')
        .rows.map(([id]) => String(id))
        .sort(),
    );
  });

  test('a reply that fails midway is cut, not ended', async () => {
    const last = (await cluster.column('SELECT id FROM flat_l2')).at(-1);
    const response = await accepting(
      'text/csv',
      `SELECT array_repeat(id, 5000), 9223372036854775807 + (id = ${last}) FROM flat_l2`,
    );
    expect(response.status).toBe(200);
    await expect(response.text()).rejects.toThrow('terminated');
  });

  test('SET and USE hand back the session', async () => {
    expect(
      await cluster.sql('SET IVF_NPROBE = 4, refine_factor = DEFAULT', [], { refine_factor: 2, query_timeout: 5 }),
    ).toMatchObject({
      database: FIXTURE_DATABASE,
      settings: { ivf_nprobe: 4, query_timeout: 5 },
    });
    expect(await cluster.sql('USE `default`')).toMatchObject({ database: 'default', settings: {} });
  });

  test('health and metrics', async () => {
    const [alive, ready, metrics] = await Promise.all(
      ['healthz', 'readyz', 'metrics'].map((path) => fetch(`${cluster.url}/${path}`)),
    );
    expect([alive.status, ready.status]).toEqual([200, 200]);
    expect(await metrics.text()).toMatch(
      /^grebe_request_duration_seconds_count\{route="\/v1\/sql",status="200"\} [1-9]/m,
    );
  });
});

describe('errors', () => {
  const search = 'SELECT id FROM flat_l2 ORDER BY l2_distance_approximate(embedding, ?) LIMIT 1';

  test.each([
    ['SELECT id\nFROM flat_l2 WHERE id > , 1', [], {}, { status: 400, code: 'SYNTAX_ERROR', line: 2, column: 25 }],
    [
      'SELECT * FROM nothing',
      [],
      {},
      { status: 404, code: 'UNKNOWN_TABLE', message: expect.stringContaining('fixtures.nothing') },
    ],
    ['SELECT * FROM nowhere.t', [], {}, { status: 404, code: 'UNKNOWN_DATABASE' }],
    ['SELECT * FROM `../fixtures.db/flat_l2`', [], {}, { status: 404, code: 'UNKNOWN_TABLE' }],
    [
      "SELECT * FROM evolved FOR VERSION AS OF '../snapshot/snapshot-1'",
      [],
      {},
      { status: 404, code: 'UNKNOWN_SNAPSHOT' },
    ],
    [
      'SELECT * FROM evolved FOR VERSION AS OF 99',
      [],
      {},
      { status: 404, message: expect.stringContaining('snapshots are 1 to') },
    ],
    [
      search,
      [[1, 2]],
      {},
      { status: 400, code: 'DIMENSION_MISMATCH', message: expect.stringMatching(/\b8\b.*\b2\b|\b2\b.*\b8\b/) },
    ],
    ['SELECT id FROM ragged_arrays ORDER BY l2_distance(embedding, [1]) LIMIT 1', [], {}, { status: 400 }],
    ['SELECT 1', [], { ivf_nprobe: 0 }, { status: 400, message: 'ivf_nprobe must be a whole number >= 1, not 0.' }],
    ['SELECT 1', [], { nprobe: 1 }, { status: 400, code: 'INVALID_SETTING' }],
    [
      'SELECT * FROM rq_l2 ORDER BY label',
      [],
      { exec_mem_limit: '1kb' },
      { status: 400, message: expect.stringContaining('exec_mem_limit') },
    ],
    ['SELECT array_repeat(id, 20000) FROM rq_l2', [], { query_timeout: 0.001 }, { status: 408, code: 'QUERY_TIMEOUT' }],
  ])('%s fails clearly, and the next query works', async (sql, params, settings, expected) => {
    expect(await cluster.failure(sql, params, settings)).toMatchObject(expected);
    expect(await cluster.rows(search, [Array(8).fill(1)])).toHaveLength(1);
  });

  test.each(['', '{', '[]', '{"sql": 1}', '{"sql": "SELECT 1", "params": 1}', '{"query": "SELECT 1"}'])(
    'the body %j is a bad request',
    async (body) => {
      const response = await postText(body);
      expect([response.status, (await response.json()).error.code]).toEqual([400, 'BAD_REQUEST']);
    },
  );

  test.each([
    [{ origin: 'http://example.com' }, 403],
    [{ origin: 'null' }, 403],
    [{ host: 'example.com:8030' }, 403],
    [{ host: 'localhost:8030', origin: 'http://localhost:8030' }, 200],
  ])('a request with %j gets %i', async (headers, status) => {
    const response = await new Promise((resolve) =>
      request(`${cluster.url}/v1/sql`, { method: 'POST', headers }, resolve).end('{"sql": "SELECT 1"}'),
    );
    expect(response.resume().statusCode).toBe(status);
  });
});
