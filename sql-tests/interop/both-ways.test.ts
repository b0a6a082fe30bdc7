import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { asOracleRows, Cluster, scratchWarehouse } from '../cluster.testing.ts';
import { loadExpected } from '../fixtures/fixtures.ts';
import { indexOptions, insertInto, properties, seeded } from '../model.testing.ts';
import { NEWEST_SNAPSHOT_ONLY } from './histories/history.ts';
import { JavaOracle, PythonOracle } from './oracle.ts';

// Grebe and Java take turns on one table, and both must agree with a Map after every step.

const warehouse = scratchWarehouse('all_types', 'typed_keys', 'append_partitioned');
let grebe;
let java;
let python;
beforeAll(async () => {
  [grebe, java, python] = await Promise.all([
    Cluster.start(warehouse, { backends: 2 }),
    JavaOracle.start(),
    PythonOracle.start(),
  ]);
});
afterAll(() => Promise.all([grebe.close(), java.close(), python.close()]));

const ref = (table, options) => ({ warehouse, table: `default.${table}`, options });
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
const grebeRows = async (table) => sorted(asOracleRows(await grebe.sql(`SELECT * FROM ${table}`)));
const javaRows = async (table) => sorted((await java.read(ref(table))).rows);

const KEYS = {
  negative: { columns: 'id BIGINT', key: (n) => [String((n - 150) * 1_000_003)] },
  text: { columns: 'id STRING', key: (n) => [`${['', 'é', '\uffee', '🦆', 'a longer key '][n % 5]}${n}`] },
  composite: {
    columns: 'id INT, tag STRING, day DATE',
    key: (n) => [(n % 17) - 8, `t${n}`, `2027-01-0${1 + (n % 2)}`],
    by: 'PARTITIONED BY (day)',
  },
};

describe.each([
  ['negative', 'ivf-rq', 'l2', {}],
  ['text', 'ivf-flat', 'cosine', { 'deletion-vectors.bitmap64': true }],
  ['composite', 'ivf-rq', 'inner_product', { 'index-file-in-data-file-dir': true }],
])('%s keys under %s, %s', (table, type, metric, options) => {
  const { columns, key, by = '' } = KEYS[table];
  const keyNames = columns.split(', ').map((column) => column.split(' ')[0]);
  const random = seeded(7);
  const model = new Map();
  const rowsFor = (count, round) =>
    random.list(count, () => {
      const n = random.below(300);
      model.set(n, [...key(n), n, round, n % 23 === 0 ? null : random.list(16, () => (random.below(257) - 128) / 16)]);
      return model.get(n);
    });
  const doomed = (remainder) =>
    [...model].filter(([n]) => n % 7 === remainder && model.delete(n)).map(([, row]) => row);

  async function expectBoth() {
    expect(await grebeRows(table)).toEqual(sorted([...model.values()]));
    expect(await javaRows(table)).toEqual(sorted([...model.values()]));
  }

  /** In `fast` mode Java reads nothing but segments, and with every list probed it must reach every vector. */
  async function expectJavaFindsAll() {
    const { segments } = await java.describe(ref(table));
    expect(segments.filter((segment) => !segment.valid)).toEqual([]);
    const stored = [...model.values()].filter((row) => row.at(-1));
    const search = { column: 'embedding', vector: stored[0].at(-1), nprobe: 1024, mode: 'fast' };
    expect(sorted((await java.search(ref(table), { ...search, k: 1000 })).rows)).toEqual(sorted(stored));
    const distance = {
      l2: 'l2_distance_approximate(embedding, ?)',
      cosine: 'cosine_distance_approximate(embedding, ?)',
      inner_product: 'inner_product_approximate(embedding, ?) DESC',
    }[metric];
    const ours = await grebe.column(`SELECT n FROM ${table} ORDER BY ${distance} LIMIT 10`, [search.vector], {
      ivf_nprobe: 1024,
    });
    expect((await java.search(ref(table), { ...search, k: 10, select: ['n'] })).rows.flat()).toEqual(ours);
  }

  test('Java reads and searches what Grebe writes', async () => {
    const all = { 'primary-key': keyNames.join(), bucket: 3, ...indexOptions(type, metric), ...options };
    await grebe.sql(
      `CREATE TABLE ${table} (${columns}, n INT, round INT, embedding VECTOR<FLOAT, 16>) ${by} ${properties(all)}`,
    );
    for (const [round, count] of [400, 40, 5].entries()) {
      await grebe.sql(...insertInto(table, rowsFor(count, round)));
      await expectBoth();
      await grebe.sql(`DELETE FROM ${table} WHERE n % 7 = ${round}`);
      doomed(round);
      await expectBoth();
    }
    await expectJavaFindsAll();
    if (!options['deletion-vectors.bitmap64'])
      expect(sorted((await python.read(ref(table))).rows)).toEqual(await javaRows(table));
  });

  test('Java carries on: it upserts, deletes and compacts', async () => {
    await java.write(ref(table), rowsFor(60, 3));
    await expectBoth();
    await java.write(
      ref(table),
      doomed(3).map((row) => ({ kind: '-D', row })),
    );
    await expectBoth();
    await java.compact(ref(table), 'full');
    await expectBoth();
  });

  test('Grebe then only appends, and either engine can compact that', async () => {
    for (const [round, compact] of [
      [4, () => java.compact(ref(table), 'level0')],
      [5, () => grebe.sql(`CALL sys.compact('${table}')`)],
    ]) {
      const before = await javaRows(table);
      expect((await grebe.sql(...insertInto(table, rowsFor(50, round)))).notice).toContain(
        'another engine has compacted it',
      );
      await grebe.sql(`DELETE FROM ${table} WHERE n % 7 = ${round}`);
      doomed(round);
      expect([await grebeRows(table), await javaRows(table)]).toEqual([sorted([...model.values()]), before]);
      await compact();
      await expectBoth();
    }
    await expectJavaFindsAll();
  });

  test('Java sees an overwrite at once', async () => {
    model.clear();
    await grebe.sql(...insertInto(table, rowsFor(80, 6), 'INSERT OVERWRITE'));
    await expectBoth();
    await expectJavaFindsAll();
  });
});

test('with a Java writer kept open between its commits, no deleted row comes back', async () => {
  await grebe.sql(
    `CREATE TABLE shared (id INT, embedding VECTOR<FLOAT, 2>) ${properties({ 'primary-key': 'id', ...indexOptions() })}`,
  );
  const model = new Map(Array.from({ length: 200 }, (_, id) => [id, [id, [id, 0]]]));
  await grebe.sql(...insertInto('shared', [...model.values()]));
  const writer = await java.openWriter(ref('shared'));
  for (let round = 1; round <= 6; round++) {
    // Its updates rewrite the bucket's deletion vectors from its own picture, which lacks Grebe's deletes.
    const [updated, deleted] = [
      [10 * round, [round, 1]],
      [100 + round, null],
    ];
    await writer.write([updated, { kind: '-D', row: deleted }]);
    if (round === 4) await writer.compact('full');
    await writer.commit();
    await grebe.sql('DELETE FROM shared WHERE id IN (?, ?)', [round, 10 * (round - 1)]);
    model.set(updated[0], updated);
    for (const id of [deleted[0], round, 10 * (round - 1)]) model.delete(id);
    expect(await grebeRows('shared')).toEqual(sorted([...model.values()]));
  }
  await writer.close();
  await java.compact(ref('shared'), 'level0');
  expect([await grebeRows('shared'), await javaRows('shared')]).toEqual(Array(2).fill(sorted([...model.values()])));
});

test.each([
  ['all_types', 'every_type_appended', '', {}],
  ['all_types', 'every_type_keyed', '', { 'primary-key': 'id', bucket: 2, 'deletion-vectors.enabled': true }],
  ['typed_keys', 'every_key_type', '', { bucket: 3, 'deletion-vectors.enabled': true }],
  ['append_partitioned', 'odd_partitions', 'PARTITIONED', {}],
])('the values of %s survive %s, in both directions', async (fixture, table, partitioned, options) => {
  const { rows } = loadExpected(fixture);
  const { primaryKey, partitionBy } = await java.describe({ warehouse, table: `fixtures.${fixture}` });
  const all = {
    'file.format': 'parquet',
    ...(primaryKey.length > 0 && { 'primary-key': primaryKey.join() }),
    ...options,
  };
  await grebe.sql(
    `CREATE TABLE ${table} ${partitioned && `PARTITIONED BY (${partitionBy})`} ${properties(all)} AS SELECT * FROM fixtures.${fixture}`,
  );
  expect(await javaRows(table)).toEqual(sorted(rows));

  const [gone, ...kept] = rows;
  await grebe.sql(`DELETE FROM ${table} WHERE id = ${gone[0]}`);
  expect(await javaRows(table)).toEqual(sorted(kept));

  // On a key table Java must route each row to the bucket where Grebe put it, or it would be there twice.
  const isKeyed = 'primary-key' in all;
  await java.write(ref(table), isKeyed ? rows : [gone]);
  if (isKeyed) await java.compact(ref(table), 'full');
  expect([await javaRows(table), await grebeRows(table)]).toEqual([sorted(rows), sorted(rows)]);

  await grebe.sql(isKeyed ? `INSERT INTO ${table} SELECT * FROM ${table}` : `UPDATE ${table} SET id = id`);
  await grebe.sql(`CALL sys.compact('${table}')`);
  expect([await javaRows(table), await grebeRows(table)]).toEqual([sorted(rows), sorted(rows)]);
});

test("Java streams Grebe's commits, reads between them and expires them", async () => {
  await grebe.sql(
    `CREATE TABLE streamed (id INT, n INT NOT NULL, embedding VECTOR<FLOAT, 2> NOT NULL) ${properties({ 'primary-key': 'id', ...indexOptions() })}`,
  );
  await grebe.sql('INSERT INTO streamed VALUES (1, 1, [1, 0]), (2, 1, [2, 0]), (3, 1, [3, 0])');
  await grebe.sql('UPDATE streamed SET n = 2 WHERE id = 2');
  await grebe.sql('DELETE FROM streamed WHERE id = 1');
  expect((await java.stream(ref('streamed'), 1)).map(([kind, [id]]) => `${kind} ${id}`)).toEqual([
    '+I 1',
    '+I 2',
    '+I 3',
    '+U 2',
    '-D 1',
  ]);
  expect((await java.read(ref('streamed', { 'incremental-between': '2,4' }))).rows).toEqual([[2, 2, [2, 0]]]);

  // Its expiry must spare the files that Grebe moved up from level 0 under their old names.
  await grebe.sql('INSERT INTO streamed VALUES (4, 1, [4, 0])');
  await grebe.sql('INSERT OVERWRITE streamed SELECT * FROM streamed');
  await grebe.sql(...insertInto('streamed', [[5, 1, [5, 0]]]));
  await java.write(ref('streamed', NEWEST_SNAPSHOT_ONLY), [[6, 1, [6, 0]]]);
  expect((await grebe.failure('SELECT id FROM streamed FOR VERSION AS OF 2')).code).toBe('UNKNOWN_SNAPSHOT');
  expect(await grebe.column('SELECT id FROM streamed ORDER BY id')).toEqual([2, 3, 4, 5, 6]);
  expect(await javaRows('streamed')).toEqual(await grebeRows('streamed'));
  expect((await grebe.sql('DELETE FROM streamed WHERE id = 6')).notice).toContain('another engine');
});

test("rows that Java's deletion vectors hide in an append table stay hidden when Grebe rewrites it", async () => {
  const columns = ['id', 'n'].map((name) => ({ name, type: 'INT' }));
  await java.create(ref('masked'), { columns, options: { 'deletion-vectors.enabled': 'true' } });
  for (const first of [0, 10, 20])
    await java.write(
      ref('masked'),
      [0, 1, 2].map((at) => [first + at, 0]),
    );
  await java.deleteAt(ref('masked'), 1);
  for (const [statement, ids] of [
    ['UPDATE masked SET n = 1 WHERE id < 5', [0, 2, 10, 12, 20, 22]],
    ['DELETE FROM masked WHERE id = 10', [0, 2, 12, 20, 22]],
    ["CALL sys.compact('masked')", [0, 2, 12, 20, 22]],
  ]) {
    await grebe.sql(statement);
    const rows = sorted(ids.map((id) => [id, Number(id < 5)]));
    expect([await grebeRows('masked'), await javaRows('masked')]).toEqual([rows, rows]);
  }
});

test("Java's table with a FLOAT partition is not written", async () => {
  const columns = [
    { name: 'id', type: 'INT' },
    { name: 'x', type: 'FLOAT' },
  ];
  await java.create(ref('floating'), { columns, partitionBy: ['x'] });
  expect((await grebe.failure('INSERT INTO floating VALUES (1, 0.5)')).message).toContain('partition column x');
});
