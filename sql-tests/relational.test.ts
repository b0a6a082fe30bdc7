import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { MOST_LISTED_VALUES } from '../core/expressions/bind-in.ts';
import { Cluster, scratchWarehouse } from './cluster.testing.ts';

const RUNS = Number(process.env.RUNS ?? 120);
const SEED = Number(process.env.SEED ?? 1);
const { constantFrom: pick, oneof, tuple } = fc;

/** A template whose `${arbitrary}` parts are drawn at random. */
const sql = (texts, ...parts) => tuple(...parts).map((drawn) => String.raw({ raw: texts }, ...drawn));
const maybe = (arbitrary) => oneof(fc.constant(''), arbitrary);

// Doubles are quarters, so that their sums are exact in any order.
const COLUMNS = 'id BIGINT, k INT, n BIGINT, s STRING, d DECIMAL(6, 2), x DOUBLE';
const CELLS = tuple(
  pick('NULL', 0, 1, 2, 3, -1),
  pick('NULL', 0, 1, 2, 5, -7, 3_000_000_000),
  pick('NULL', "''", "'a'", "'ab'", "'abcde'", "'é'"),
  pick('NULL', '0.00', '1.00', '1.50', '-2.25', '9999.99'),
  pick('NULL', '0.0', '-0.0', '1.0', '1.5', '-2.25'),
);
const TABLES = {
  a: { rows: 24, options: "TBLPROPERTIES ('primary-key' = 'id', 'bucket' = '3')" },
  b: { rows: 15, options: '' },
  c: { rows: 6, options: "TBLPROPERTIES ('primary-key' = 'id', 'bucket' = '2')" },
  empty: { rows: 0, options: '' },
};

function insertInto(name) {
  const rows = fc.sample(CELLS, { seed: SEED + TABLES[name].rows, numRuns: TABLES[name].rows });
  return `INSERT INTO ${name} VALUES ${rows.map((cells, id) => `(${id}, ${cells})`)}`;
}

const table = pick('a', 'a', 'b', 'b', 'c', 'c', 'empty');
const number = (of) => pick('id', 'k', 'n', 'd', 'x', 'k + 1', 'id % 3').map((value) => of + value);
const value = (of) => oneof(number(of), pick(`${of}s`, `coalesce(${of}k, 9)`, `${of}n IS NULL`)).map((it) => `(${it})`);
const comparison = pick('=', '=', '<', '>=', '<>');
const check = (of) =>
  oneof(
    sql`${number(of)} ${comparison} ${pick(0, 1, 2, 1.5)}`,
    sql`${value(of)} IS ${pick('', 'NOT')} NULL`,
    pick(`${of}s > 'a'`, `coalesce(${of}k, 1) = 1`, `${of}id IN (1, 2, 4)`),
  );
const where = (of) => maybe(sql`WHERE ${check(of)}`);
const relation = oneof(
  table,
  table,
  sql`(SELECT * FROM ${table} ${where('')})`,
  sql`(SELECT * FROM ${table} ORDER BY k ${pick('ASC', 'DESC')} NULLS LAST, id LIMIT ${pick(0, 3, 8)})`,
  sql`(SELECT id, coalesce(k, 2) AS k, 1 AS n, 'a' AS s, d * 0.5 AS d, x FROM ${table})`,
  sql`(SELECT count(*) AS id, k, max(n) AS n, min(s) AS s, sum(d) AS d, sum(x) AS x FROM ${table} GROUP BY k)`,
);
const link = (left, right) =>
  oneof(
    sql`${number(left)} = ${number(right)}`,
    sql`${number(right)} ${comparison} ${number(left)}`,
    pick(`${left}id = ${right}id`, `${left}s = ${right}s`, `${left}k IS NOT DISTINCT FROM ${right}k`),
  ).map((it) => `(${it})`);
const on = (left, right) =>
  sql`ON ${link(left, right)} ${maybe(sql`${pick('AND', 'AND', 'OR')} ${oneof(link(left, right), check(left), check(right))}`)}`;
const join = pick('JOIN', 'INNER JOIN', 'LEFT JOIN', 'RIGHT OUTER JOIN', 'FULL JOIN');
const aggregate = (of) =>
  oneof(
    fc.constant('count(*)'),
    sql`${pick('count', 'min', 'max')}(${pick('', 'DISTINCT ')}${value(of)})`,
    sql`${pick('sum', 'avg')}(${pick('', 'DISTINCT ')}${number(of)})`,
  );
const subqueryCheck = oneof(
  sql`${number('')} ${pick('IN', 'NOT IN')} (SELECT ${number('')} FROM ${relation} u ${where('')})`,
  sql`s ${pick('IN', 'NOT IN')} (SELECT s FROM ${table} u ${where('')})`,
  sql`${pick('', 'NOT')} EXISTS (SELECT * FROM ${relation} u ${where('')})`,
  sql`${number('')} ${comparison} (SELECT ${pick('min', 'max', 'count')}(${number('')}) FROM ${table} u ${where('')})`,
  sql`k = (SELECT k FROM ${table} u WHERE id = ${pick(1, 2, 99)})`,
);

const QUERIES = {
  joins: oneof(
    sql`SELECT l.id, r.id, ${value('l.')}, ${value('r.')} FROM ${relation} l ${join} ${relation} r ${on('l.', 'r.')}
      ${oneof(where('l.'), where('r.'))}`,
    sql`SELECT l.id, r.id, t.id, t.s FROM ${relation} l ${join} ${table} r ${on('l.', 'r.')}
      ${join} ${relation} t ${oneof(on('l.', 't.'), on('r.', 't.'))} ${oneof(where('l.'), where('r.'), where('t.'))}`,
    sql`SELECT k, l.id, r.k FROM ${relation} l ${join} ${relation} r USING (k${pick('', ', s', ', id')})`,
    sql`SELECT l.*, r.s FROM ${relation} l ${pick(',', 'CROSS JOIN')} ${relation} r WHERE ${link('l.', 'r.')}`,
    sql`SELECT count(*) FROM ${relation} l ${join} ${relation} r ${on('l.', 'r.')}`,
    sql`WITH w AS (SELECT * FROM ${table} ${where('')}) SELECT l.id, r.n FROM w l ${join} w r ${on('l.', 'r.')}`,
    sql`SELECT l.id, r.s FROM ${relation} l ${join} (VALUES (1, 'a'), (2.5, NULL), (NULL, 'c')) r(k, s) ON l.k = r.k`,
    sql`SELECT l.id, l.s, r.id FROM ${relation} l ${join} ${relation} r ${on('l.', 'r.')}
      ORDER BY l.id DESC NULLS LAST, l.s NULLS LAST, r.id NULLS FIRST LIMIT 5 OFFSET 2`,
  ),
  aggregates: oneof(
    sql`SELECT ${aggregate('')}, ${aggregate('')}, ${aggregate('')} FROM ${relation} t ${where('')}`,
    sql`SELECT ${value('')} AS g, ${value('')}, ${aggregate('')}, ${aggregate('')} FROM ${relation} t ${where('')}
      GROUP BY ${pick('g', '1')}, 2 ${maybe(pick('HAVING count(*) > 1', 'HAVING g IS NOT NULL', 'HAVING min(k) < 2'))}`,
    sql`SELECT k + 1, count(*) AS m FROM ${table} GROUP BY k ORDER BY m DESC, max(id) LIMIT 3`,
    sql`SELECT DISTINCT ${value('')}, ${value('')} FROM ${relation} t ${where('')}`,
    sql`SELECT DISTINCT ${aggregate('')} FROM ${table} GROUP BY ${value('')}`,
    sql`SELECT * FROM (SELECT count(*) AS id, 1 AS k FROM ${table}) t WHERE ${pick('k = 2', 'id > 0', '1 = 0')}`,
    sql`SELECT l.s, ${aggregate('r.')} FROM ${relation} l ${join} ${table} r ${on('l.', 'r.')} GROUP BY l.s`,
  ),
  subqueries: oneof(
    sql`SELECT id FROM ${relation} t WHERE ${subqueryCheck} ${maybe(sql`${pick('AND', 'OR')} ${subqueryCheck}`)}`,
    sql`SELECT id, ${subqueryCheck} FROM ${relation} t`,
    sql`SELECT l.id, r.id, r.m FROM ${pick('c', 'empty')} l ${pick('JOIN', 'LEFT JOIN')} LATERAL
      (SELECT id, t.n + l.k AS m FROM ${table} t WHERE ${link('l.', 't.')} ORDER BY t.id DESC LIMIT 2) r ON TRUE ${where('l.')}`,
    sql`SELECT l.id, r.* FROM c l, LATERAL (SELECT ${aggregate('t.')} FROM ${table} t WHERE ${link('l.', 't.')}) r`,
  ),
};

/** Numbers of any type as one, to the 4 places of an average of decimals, and rows in one order. */
function normalized(rows) {
  const cell = (it) => (it === null || it === '' || Number.isNaN(Number(it)) ? it : Number(it));
  const rounded = (it) => (typeof it === 'number' ? Math.sign(it) * Math.round(Math.abs(it) * 1e4 + 1e-6) || 0 : it);
  return rows.map((row) => JSON.stringify(row.map(cell).map(rounded))).sort();
}

const DIMENSIONS = 8;
const ITEMS = fc
  .sample(fc.noBias(fc.array(fc.integer({ min: -999, max: 999 }), { minLength: DIMENSIONS, maxLength: DIMENSIONS })), {
    seed: 7,
    numRuns: 300,
  })
  .map((numbers, id) => ({ id, tenant: id % 5, v: id % 11 === 3 ? null : numbers.map((number) => number / 64) }));
const QUERY = [1, -2, 3, 0.5, 0, 4, -1, 2];

const dot = (a, b) => a.reduce((sum, x, at) => sum + x * b[at], 0);
const DISTANCES = {
  l2: (a, b) => a.reduce((sum, x, at) => sum + (x - b[at]) ** 2, 0),
  inner_product: (a, b) => -dot(a, b),
  cosine: (a, b) => 1 - dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)),
};

function nearest(metric, isWanted = () => true, query = QUERY) {
  return ITEMS.filter((item) => item.v && isWanted(item))
    .map(({ id, v }) => [id, DISTANCES[metric](v, query)])
    .sort((a, b) => a[1] - b[1]);
}
const closeTo = (rows) => rows.map(([id, distance]) => [id, expect.closeTo(distance, 2)]);
const idsOf = (rows) => rows.map(([id]) => id);

const warehouse = scratchWarehouse();
let duckdb;

beforeAll(async () => {
  const writer = await Cluster.start(warehouse);
  duckdb = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
  try {
    for (const [name, { rows, options }] of Object.entries(TABLES)) {
      await writer.sql(`CREATE TABLE ${name} (${COLUMNS}) ${options}`);
      await duckdb.run(`CREATE TABLE ${name} (${COLUMNS})`);
      if (rows > 0) await Promise.all([writer.sql(insertInto(name)), duckdb.run(insertInto(name))]);
    }
    for (const metric of Object.keys(DISTANCES)) {
      await writer.sql(`CREATE TABLE by_${metric} (id BIGINT, tenant INT, v VECTOR<FLOAT, ${DIMENSIONS}>) TBLPROPERTIES (
        'primary-key' = 'id', 'bucket' = '3', 'deletion-vectors.enabled' = 'true', 'pk-vector.index.columns' = 'v',
        'fields.v.pk-vector.index.type' = 'ivf-flat', 'fields.v.pk-vector.distance.metric' = '${metric}')`);
      await writer.sql(`INSERT INTO by_${metric} VALUES ${ITEMS.map(() => '(?, ?, ?)')}`, ITEMS.flatMap(Object.values));
      await writer.sql(`CALL sys.compact(table => 'default.by_${metric}')`);
    }
  } finally {
    await writer.close();
  }
});

afterAll(() => duckdb.closeSync());

describe.each([0, 2])('on %i backends', (backends) => {
  let cluster;
  beforeAll(async () => {
    cluster = await Cluster.start(warehouse, { backends });
  });
  afterAll(() => cluster.close());

  test.each(Object.entries(QUERIES))('random %s agree with DuckDB', async (_, queries) => {
    let withRows = 0;
    for (const query of fc.sample(fc.noBias(queries), { seed: SEED + backends, numRuns: RUNS })) {
      const ours = await cluster.rows(query).catch((error) => [[error.message]]);
      const theirs = (await duckdb.runAndReadAll(query)).getRowsJson();
      expect(normalized(ours), query).toEqual(normalized(theirs));
      if (theirs.length > 0) withRows++;
    }
    expect(withRows).toBeGreaterThan(RUNS / 2);
  });

  test('groups come out sorted by key', async () => {
    const query = 'SELECT s, k, count(*) FROM a GROUP BY s, k';
    expect(await cluster.rows(query)).toEqual(await cluster.rows(`${query} ORDER BY s, k`));
  });

  test('IN and NOT IN with more values than a list holds', async () => {
    const many = 'SELECT (p.id * 24 + q.id) * 24 + r.id AS i FROM a p, a q, a r';
    expect(24 ** 3).toBeGreaterThan(MOST_LISTED_VALUES);
    for (const list of [many, `SELECT nullif(i, 1) FROM (${many}) m`, `SELECT i * 0.5 FROM (${many}) m`]) {
      for (const query of [
        `SELECT id, n IN (${list}), d NOT IN (${list}) FROM a`,
        `SELECT id FROM a WHERE k IN (${list})`,
      ]) {
        const theirs = (await duckdb.runAndReadAll(query)).getRowsJson();
        expect(normalized(await cluster.rows(query)), query).toEqual(normalized(theirs));
      }
    }
  });

  test('a scalar subquery of several rows, and a join or groups past exec_mem_limit, are errors', async () => {
    expect((await cluster.failure('SELECT (SELECT id FROM a)')).message).toContain('several rows');
    for (const query of ['SELECT * FROM a JOIN b USING (k)', 'SELECT s, count(*) FROM a GROUP BY s']) {
      expect(await cluster.failure(query, [], { exec_mem_limit: 100 })).toMatchObject({
        code: 'LIMIT_EXCEEDED',
        message: expect.stringContaining('exec_mem_limit'),
      });
    }
  });

  test('changes take subqueries, also of their own table', async () => {
    const t = `changed_${backends}`;
    await cluster.sql(
      `CREATE TABLE ${t} (id INT, n BIGINT, v VECTOR<FLOAT, 8>) TBLPROPERTIES ('primary-key' = 'id', 'bucket' = '2')`,
    );
    await cluster.sql(
      `INSERT INTO ${t} (id, n) WITH w AS (SELECT id FROM c) SELECT id, (SELECT count(*) FROM w) FROM w`,
    );
    await cluster.sql(`UPDATE ${t} SET n = n + (SELECT max(id) FROM ${t}), v = (SELECT v FROM by_l2 WHERE id = 0)
      WHERE id IN (SELECT id * 2 FROM c)`);
    await cluster.sql(`DELETE FROM ${t} WHERE id NOT IN (SELECT id FROM ${t} ORDER BY id LIMIT 3)`);
    expect(await cluster.rows(`SELECT * FROM ${t} ORDER BY id`)).toEqual([
      [0, 11, ITEMS[0].v.map((number) => expect.closeTo(number, 4))],
      [1, 6, null],
      [2, 11, ITEMS[0].v.map((number) => expect.closeTo(number, 4))],
    ]);
  });

  const EVERY_LIST = { ivf_nprobe: 1000 };
  const search = (metric, more = '') =>
    `vector_search('table' = 'default.by_${metric}', 'column' = 'v', 'query_vector' = ?, 'nprobes' = 1000 ${more})`;
  const found = (metric, more) => cluster.sql(`SELECT id, _distance FROM ${search(metric, more)}`, [QUERY]);

  test.each(Object.keys(DISTANCES))('vector_search() by %s agrees with brute force', async (metric) => {
    const all = nearest(metric);
    const between = (at) => (all[at - 1][1] + all[at][1]) / 2;
    const reply = await found(metric);
    expect([reply.rows, reply.stats.search, reply.columns[1].type]).toEqual([
      closeTo(all.slice(0, 10)),
      'index',
      'FLOAT',
    ]);
    const forms = [
      [", 'top_k' = '5', 'offset' = '3', 'refine_factor' = '2'", all.slice(3, 8)],
      [", 'top_k' = '1000000'", all],
      [
        ", 'filter' = 'tenant = 2 AND abs(id) > 9', 'prefilter' = 'false'",
        nearest(metric, (it) => it.tenant === 2 && it.id > 9).slice(0, 10),
      ],
      [`, 'distance_lower_bound' = '${between(20)}'`, all.slice(20, 30)],
      [`, 'distance_lower_bound' = ${between(2)}, 'distance_upper_bound' = ${between(6)}`, all.slice(2, 6)],
    ];
    for (const [more, rows] of forms) expect((await found(metric, more)).rows, more).toEqual(closeTo(rows));
    const exact = await found(metric, ", 'use_index' = 'false', 'metric' = 'dot'");
    expect([exact.rows, exact.stats.search]).toEqual([closeTo(nearest('inner_product').slice(0, 10)), 'exact']);
  });

  test('vector_search() is a table like any other', async () => {
    const top = idsOf(nearest('l2').slice(0, 10));
    const rows = (query) => cluster.rows(query, [QUERY]);
    expect(await rows(`SELECT id FROM ${search('l2')} WHERE id % 2 = 0 ORDER BY _distance`)).toEqual(
      top.filter((id) => id % 2 === 0).map((id) => [id]),
    );
    expect(await rows(`SELECT count(*), sum(t.tenant) FROM ${search('l2')} s JOIN by_cosine t USING (id)`)).toEqual([
      [10, top.reduce((sum, id) => sum + (id % 5), 0)],
    ]);
  });

  test.each([
    ['SELECT id FROM by_l2 ORDER BY l2_distance_approximate(v, (SELECT v FROM by_cosine WHERE id = 5)) LIMIT 4'],
    [
      'WITH q AS (SELECT v FROM by_l2 WHERE id = 5) SELECT id FROM by_l2 t, q ORDER BY l2_distance_approximate(q.v, t.v) LIMIT 4',
    ],
  ])('%s uses the index', async (query) => {
    const { rows, stats } = await cluster.sql(query, [], EVERY_LIST);
    expect([idsOf(rows), stats.search]).toEqual([idsOf(nearest('l2', undefined, ITEMS[5].v).slice(0, 4)), 'index']);
  });

  test('IN (SELECT ..) filters before the Top-K', async () => {
    const query =
      'SELECT id FROM by_l2 WHERE id IN (SELECT id * 7 FROM a) ORDER BY l2_distance_approximate(v, ?) LIMIT 6';
    const wanted = nearest('l2', ({ id }) => id % 7 === 0 && id < 7 * 24);
    expect(await cluster.column(query, [QUERY], EVERY_LIST)).toEqual(idsOf(wanted.slice(0, 6)));
  });

  test('VALUES sends a batch of query vectors', async () => {
    const queries = ITEMS.filter((item) => item.v).slice(0, 40);
    const query = `SELECT q.id, hit.id FROM (VALUES ${queries.map(({ id }) => `(${id}, ?)`)}) AS q(id, v) CROSS JOIN LATERAL
      (SELECT id, l2_distance_approximate(t.v, q.v) AS d FROM by_l2 t ORDER BY d LIMIT 3) hit ORDER BY q.id, hit.d`;
    const { rows, stats } = await cluster.sql(
      query,
      queries.map(({ v }) => v),
      EVERY_LIST,
    );
    const expected = queries.flatMap(({ id, v }) =>
      nearest('l2', undefined, v)
        .slice(0, 3)
        .map(([hit]) => [id, hit]),
    );
    expect([rows, stats.search]).toEqual([expected, 'index']);
  });
});
