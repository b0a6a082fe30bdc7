import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectNearest, ranked } from './brute-force.testing.ts';
import { Cluster, scratchWarehouse } from './cluster.testing.ts';
import { indexOptions, insertInto, properties, seeded } from './model.testing.ts';
import { bestFirst, bm25, fused, matches, sparseProduct } from './text-search.testing.ts';

// Random writes and searches against a Map, on one backend and on three, which must also agree to the last bit.

const FIRST_SEED = Number(process.env.GREBE_MODEL_SEED ?? 1);
const STEPS = Number(process.env.GREBE_MODEL_STEPS ?? 3);
const keyed = (options) => ({ 'primary-key': 'part,id', bucket: 3, ...options });
const TABLES = {
  indexed: keyed(indexOptions('ivf-flat')),
  level_0: keyed({ 'write-only': true }),
  append: {},
  evolving: { 'data-evolution.enabled': true, 'deletion-vectors.enabled': true },
};

const warehouse = scratchWarehouse();
let clusters;
beforeAll(async () => {
  clusters = await Promise.all(
    [0, 3].map((backends) => Cluster.start(warehouse, { backends, flags: ['--threads=2'] })),
  );
});
afterAll(() => Promise.all(clusters.map((cluster) => cluster.close())));

async function rowsOnBoth(...statement) {
  const [onOne, onThree] = await Promise.all(clusters.map((cluster) => cluster.rows(...statement)));
  expect(onThree, JSON.stringify(statement)).toEqual(onOne);
  return onOne;
}

function createTable(name, options) {
  const columns = 'id INT, part INT, title STRING, body STRING, terms MAP<INT, FLOAT>, embedding VECTOR<FLOAT, 4>';
  return clusters[0].sql(
    `CREATE TABLE ${name} (${columns}) PARTITIONED BY (part) ${properties({ 'file.compression': 'zstd', ...options })}`,
  );
}

function generators(random) {
  // Low numbers are far more common, as words are.
  const term = () => Math.floor(40 * random.next() ** 3);
  const words = (count) => random.list(count, () => `w${term()}`).join(' ');
  const sparse = (count, least) =>
    Object.fromEntries(random.list(count, () => [term(), (least + random.below(16)) / 8]));
  const orNull = (value) => (random.below(12) === 0 ? null : value);
  const vector = () => random.list(4, () => random.below(4096) / 64);
  const match = (column) => {
    const operator = random.pick(['MATCH_ANY', 'MATCH_ANY', 'MATCH_ALL', 'MATCH_PHRASE']);
    const slop = operator === 'MATCH_PHRASE' ? random.pick(['', ' ~2', ' ~3+']) : '';
    const text = words(1 + random.below(operator === 'MATCH_ANY' ? 6 : 3)) + slop;
    return { column, text, sql: `${column} ${operator} ?`, test: (row) => matches(operator, row[column], text) };
  };
  const row = (id) => ({
    id,
    part: id % 2,
    title: orNull(words(random.below(3))),
    body: orNull(words(id % 97 === 0 ? 300 : random.below(12))),
    terms: orNull(sparse(random.below(5), 0)),
    embedding: vector(),
  });
  return { words, sparse, vector, match, row };
}

async function checkSearches(name, all, random) {
  const { sparse, vector, match } = generators(random);
  const k = random.pick([1, 5, 40, 1000]);
  const [where, passes] = random.pick([
    ['TRUE', () => true],
    ['part = 1', ({ part }) => part === 1],
    ['id % 7 = 3', ({ id }) => id % 7 === 3],
  ]);
  const rows = all.filter(passes);
  const [inBody, inTitle] = [match('body'), match('title')];
  const scorer = ({ column, text }) => {
    const scoreOf = bm25(
      all.map((row) => row[column]),
      text,
    );
    return (row) => scoreOf(row[column]);
  };
  const [ofBody, ofTitle] = [scorer(inBody), scorer(inTitle)];
  // The second is tested row by row, and its MATCH with it.
  const early = random.pick(['id < 20', 'id + 0 < 20']);
  const both = [inBody.text, inTitle.text];
  const byText = `SELECT id, score() AS s FROM ${name} WHERE ${where} AND`;
  for (const [sql, params, truth] of [
    [inBody.sql, [inBody.text], bestFirst(rows.filter(inBody.test), ofBody)],
    [
      `(${inBody.sql} OR ${inTitle.sql})`,
      both,
      bestFirst(
        rows.filter((row) => inBody.test(row) || inTitle.test(row)),
        (row) => ofBody(row) + ofTitle(row),
      ),
    ],
    [
      `(${inBody.sql} OR ${early}) AND NOT ${inTitle.sql}`,
      both,
      bestFirst(
        rows.filter((row) => (inBody.test(row) || row.id < 20) && inTitle.test(row) === false),
        ofBody,
      ),
    ],
  ]) {
    const sorted = await rowsOnBoth(`${byText} ${sql} ORDER BY s DESC`, params);
    expectNearest(sorted, truth, Infinity);
    expect(await rowsOnBoth(`${byText} ${sql} ORDER BY s DESC LIMIT ${k} OFFSET 2`, params)).toEqual(
      sorted.slice(2, 2 + k),
    );
    const byId = sorted.toSorted((a, b) => b[1] - a[1] || b[0] - a[0]);
    expect(await rowsOnBoth(`${byText} ${sql} ORDER BY s DESC, id DESC LIMIT ${k}`, params)).toEqual(byId.slice(0, k));
  }

  const weights = sparse(1 + random.below(5), random.pick([0, -8]));
  const bySparse = `SELECT id, inner_product(terms, ?) AS s FROM ${name} WHERE ${where} ORDER BY s DESC`;
  const products = await rowsOnBoth(bySparse, [weights]);
  expectNearest(
    products,
    bestFirst(rows, (row) => sparseProduct(row.terms, weights)),
    Infinity,
  );
  expect(await rowsOnBoth(`${bySparse} LIMIT ${k}`, [weights])).toEqual(products.slice(0, k));

  const near = vector();
  const nearest = (some) =>
    ranked(
      some.map((row) => [row.id, row.embedding]),
      'l2_distance',
      near,
    );
  const byVector = `SELECT id, l2_distance_approximate(embedding, ?) AS d FROM ${name} WHERE ${where} AND ${inBody.sql} ORDER BY d LIMIT ${k}`;
  expectNearest(
    await rowsOnBoth(byVector, [near, inBody.text], { ivf_nprobe: 1000 }),
    nearest(rows.filter(inBody.test)),
    k,
  );

  // Ties fall by address, which the model lacks, so two routes take their order from the queries checked above.
  const ranker = random.pick(['rrf', 'mrr', 'weighted_score']);
  const routes = [
    {
      weight: 1,
      hits: nearest(rows)
        .slice(0, k)
        .map(([id, distance]) => [id, 1 / (1 + distance ** 2)]),
    },
    { weight: 0.5, hits: products.slice(0, 20).filter(([, score]) => score) },
    { weight: 2, hits: await rowsOnBoth(`${byText} ${inBody.sql} ORDER BY s DESC LIMIT 30`, [inBody.text]) },
  ];
  const hybrid = `SELECT id, __paimon_search_score, body FROM hybrid_search('${name}',
    array(named_struct('field', 'embedding', 'query_vector', ?), named_struct('field', 'terms', 'query_vector', ?, 'limit', 20, 'weight', 0.5)),
    array(named_struct('column', 'body', '${inBody.sql.split(' ')[1].toLowerCase()}', ?, 'limit', 30, 'weight', 2)), ${k}, '${ranker}') WHERE ${where}`;
  const winners = await rowsOnBoth(hybrid, [near, weights, inBody.text], {
    ivf_nprobe: 1000,
    refine_factor: random.pick([0, 2]),
  });
  expectNearest(winners, fused(routes, ranker), k);
  expect(winners.map(([, , body]) => body)).toEqual(winners.map(([id]) => all.find((row) => row.id === id).body));
}

test.each(Object.entries(TABLES).map(([name, options], at) => [name, FIRST_SEED + at, options]))(
  '%s, seed %i',
  async (name, seed, options) => {
    const random = seeded(seed);
    const { words, match, row } = generators(random);
    const sql = (...statement) => clusters[0].sql(...statement);
    const model = new Map();
    await createTable(name, options);
    for (let step = 0; step < STEPS; step++) {
      const rows = random.list(step === 0 ? 300 : 30, (_, at) =>
        row(options.bucket ? random.below(400) : 300 * step + at),
      );
      await sql(...insertInto(name, rows.map(Object.values)));
      for (const each of rows) model.set(each.id, each);
      const [{ sql: condition, text, test: isHit }, body, isDelete] = [match('title'), words(5), step % 2 === 0];
      const change = isDelete ? `DELETE FROM ${name}` : `UPDATE ${name} SET body = '${body}'`;
      await sql(`${change} WHERE ${condition} AND id % 3 = ${step % 3}`, [text]);
      for (const each of [...model.values()].filter((each) => isHit(each) && each.id % 3 === step % 3)) {
        if (isDelete) model.delete(each.id);
        else model.set(each.id, { ...each, body });
      }
      if (step % 5 === 1) await sql(`CALL sys.compact(table => '${name}')`);
      await checkSearches(name, [...model.values()], random);
    }
  },
);

test('rows that a merge engine makes from several versions are searched by their merged values', async () => {
  const random = seeded(FIRST_SEED);
  const model = new Map();
  await createTable('merged', keyed({ 'write-only': true, 'deletion-vectors.enabled': false }));
  // Grebe reads such a table but does not write one, so the engine is set only between its writes.
  const folder = join(warehouse, 'default.db', 'merged', 'schema');
  const schema = JSON.parse(readFileSync(join(folder, 'schema-0'), 'utf8'));
  let id = 0;
  const setEngine = (engine) =>
    writeFileSync(
      join(folder, `schema-${++id}`),
      JSON.stringify({ ...schema, id, options: { ...schema.options, 'merge-engine': engine } }),
    );
  for (let step = 0; step < 3; step++) {
    const rows = random.list(80, (_, at) => ({
      ...generators(random).row(at + 20 * step),
      ...(at % 3 === step && { body: null, terms: null }),
    }));
    await clusters[0].sql(...insertInto('merged', rows.map(Object.values)));
    for (const row of rows) {
      const known = Object.entries(row).filter(([, value]) => value !== null);
      model.set(row.id, { ...(model.get(row.id) ?? row), ...Object.fromEntries(known) });
    }
    setEngine('partial-update');
    await checkSearches('merged', [...model.values()], random);
    setEngine('deduplicate');
  }
});

test('a kept plan answers each statement for its own words and vectors', async () => {
  const [cluster] = clusters;
  await cluster.sql('CREATE TABLE kept (id INT, a STRING, b STRING, terms MAP<INT, FLOAT>, v VECTOR<FLOAT, 1>)');
  await cluster.sql(
    ...insertInto('kept', [
      [1, 'x', 'p', { 1: 1 }, [1]],
      [2, 'y', 'x', { 2: 1 }, [2]],
      [3, 'z', 'q', { 3: 1 }, [3]],
    ]),
  );
  const hybrid = `SELECT id FROM hybrid_search('kept', array(named_struct('field', 'v', 'query_vector', ?, 'limit', 1),
    named_struct('field', 'v', 'query_vector', ?, 'limit', 1)), array(named_struct('column', 'a', 'query', ?)), 3) ORDER BY id`;
  for (const [sql, ...cases] of [
    [
      'SELECT id FROM kept WHERE a MATCH ? OR b MATCH ? ORDER BY score() DESC, id LIMIT 3',
      [
        ['x', 'x'],
        [1, 2],
      ],
      [
        ['z', 'p'],
        [1, 3],
      ],
      [[null, 'q'], [3]],
    ],
    ["SELECT id FROM kept WHERE 'x' MATCH ? AND id = 1", [['x'], [1]], [['y'], []]],
    ['SELECT id FROM kept ORDER BY inner_product(terms, ?) DESC LIMIT 1', [[{ 2: 1 }], [2]], [[{ 3: 1, 1: 0.5 }], [3]]],
    [
      hybrid,
      [[[1], [1], 'x'], [1]],
      [
        [[1], [2], 'x'],
        [1, 2],
      ],
      [
        [[3], [3], 'y'],
        [2, 3],
      ],
      [
        [[3], [3], '{"match": {"query": "x"}}'],
        [1, 3],
      ],
    ],
  ]) {
    for (const [params, ids] of cases) expect(await cluster.column(sql, params), `${sql} ${params}`).toEqual(ids);
  }
});

test('statistics are asked for once a snapshot, and a task that has the whole table needs one request', async () => {
  await clusters[0].sql(`CREATE TABLE counted (id INT, body STRING) ${properties({ 'primary-key': 'id', bucket: 6 })}`);
  await clusters[0].sql(
    ...insertInto(
      'counted',
      Array.from({ length: 60 }, (_, id) => [id, `w${id % 4} all`]),
    ),
  );
  const requests = async (cluster, query = "score() FROM counted WHERE body MATCH 'w1' ORDER BY 1 DESC LIMIT 3") => {
    const lines = await cluster.column(`EXPLAIN ANALYZE SELECT ${query}`);
    return lines.flatMap((line) => /requests: (\d+)/.exec(line)?.[1] ?? []).join();
  };
  expect([await requests(clusters[0]), await requests(clusters[1]), await requests(clusters[1])]).toEqual([
    '1',
    '2,2,2',
    '1,1,1',
  ]);
  const route = "named_struct('column', 'body', 'match_any', 'w1')";
  expect(await requests(clusters[0], `id FROM hybrid_search('counted', array(), array(${route}, ${route}), 3)`)).toBe(
    '1',
  );
});

test('scores span segments that end at different rows in each column, and threads that share a large table', async () => {
  // The first 40,000 bodies are long, which ends their segments early.
  const numbers = (name, count) => `(VALUES ${Array.from({ length: count }, (_, at) => `(${at})`)}) ${name}(n)`;
  await clusters[0].sql(`CREATE TABLE large PARTITIONED BY (part) AS
    SELECT id, id DIV 300000 AS part, concat('t', id % 1009) AS title, concat('b', id % 997, if(id < 40000, repeat(' x', 60), '')) AS body
    FROM (SELECT a.n * 1000 + b.n AS id FROM ${numbers('a', 510)} CROSS JOIN ${numbers('b', 1000)}) ids`);
  const all = Array.from({ length: 510_000 }, (_, id) => id);
  const hits = all.filter((id) => id % 1009 === 5 || id % 997 === 5);
  const gain = (modulus, id, length, meanLength) => {
    const holders = Math.ceil((all.length - 5) / modulus);
    const idf = Math.log(1 + (all.length - holders + 0.5) / (holders + 0.5));
    return id % modulus === 5 ? (idf * 2.2) / (1 + 1.2 * (0.25 + (0.75 * length) / meanLength)) : 0;
  };
  const truth = bestFirst(
    hits.map((id) => ({ id })),
    ({ id }) => gain(1009, id, 1, 1) + gain(997, id, id < 40_000 ? 61 : 1, 1 + (40_000 * 60) / all.length),
  );
  const sql = "SELECT id, score() AS s FROM large WHERE title MATCH 't5' OR body MATCH 'b5' ORDER BY s DESC";
  const sorted = await rowsOnBoth(sql);
  expectNearest(sorted, truth, Infinity);
  for (const k of [10, 700, 2000]) expect(await rowsOnBoth(`${sql} LIMIT ${k}`)).toEqual(sorted.slice(0, k));
});
