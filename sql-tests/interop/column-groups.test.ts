import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { expectNearest, ranked } from '../brute-force.testing.ts';
import { asOracleRows, Cluster, scratchWarehouse } from '../cluster.testing.ts';
import { insertInto, properties } from '../model.testing.ts';
import { range, vector } from './histories/sample-data.ts';
import { JavaOracle, PythonOracle } from './oracle.ts';

const warehouse = scratchWarehouse();
let java;
let python;
let cluster;
beforeAll(async () => {
  [java, python, cluster] = await Promise.all([
    JavaOracle.start(),
    PythonOracle.start(),
    Cluster.start(warehouse, { database: 'db' }),
  ]);
  await cluster.sql('CREATE DATABASE db');
});
afterAll(() => Promise.all([java?.close(), python?.close(), cluster?.close()]));

const DIMENSION = 16;
const VECTOR = `VECTOR<FLOAT, ${DIMENSION}>`;
const EVOLVING = {
  'row-tracking.enabled': 'true',
  'data-evolution.enabled': 'true',
  'deletion-vectors.enabled': 'true',
  'global-index.column-update-action': 'IGNORE',
  'global-index.row-count-per-shard': '250',
  'ivf-flat.distance.metric': 'l2',
  'ivf-rq.distance.metric': 'cosine',
};
const APART = { ...EVOLVING, 'vector.file.format': 'parquet' };
const EVERY_LIST = { ivf_nprobe: 1024 };

const ref = (name) => ({ warehouse, table: `db.${name}` });
const columnsOf = (types) => Object.entries({ id: 'INT', ...types }).map(([name, type]) => ({ name, type }));
// pypaimon cannot write a NULL vector, so they begin after the rows that it writes.
const embed = (id, model = 'a') => (id > 700 && id % 29 === 3 ? null : vector(DIMENSION, `${model}${id}`));
const byId = (rows) => rows.toSorted((a, b) => a[0] - b[0]);
const base64 = (text) => Buffer.from(text).toString('base64');

async function expectSameRows(oracle, name, snapshot) {
  const { rows } = await oracle.read(ref(name), { snapshot, rowIds: true });
  const version = snapshot ? `FOR VERSION AS OF ${snapshot}` : '';
  expect(rows.length).toBeGreaterThan(0);
  const ours = await cluster.sql(`SELECT *, _ROW_ID, _SEQUENCE_NUMBER FROM ${name} ${version} ORDER BY id`);
  expect(asOracleRows(ours)).toEqual(byId(rows));
}

async function expectSameHistory(oracle, name) {
  for (const id of await cluster.column(`SELECT snapshot_id FROM \`${name}$snapshots\``))
    await expectSameRows(oracle, name, id);
}

/** With every list probed and the candidates re-ranked, an index must give what brute force gives over the oracle's rows. */
async function expectRightSearches(oracle, name, column, distance, indexedRows) {
  const { columns, rows } = await oracle.read(ref(name));
  const at = columns.findIndex((each) => each.name === column);
  for (const [where, passes] of [
    ['true', () => true],
    ['id % 3 = 1', (id) => id % 3 === 1],
  ]) {
    const items = rows.filter(([id]) => passes(id)).map((row) => [row[0], row[at]]);
    // The old vector of an updated row, and the new one.
    for (const query of [embed(10), embed(10, 'b'), embed(421)]) {
      const sql = `SELECT id, ${distance}_approximate(${column}, ?) AS d FROM ${name} WHERE ${where} ORDER BY d LIMIT 12`;
      const reply = await cluster.sql(sql, [query], {
        ...EVERY_LIST,
        refine_factor: distance === 'l2_distance' ? 0 : 8,
      });
      expectNearest(reply.rows, ranked(items, distance, query), 12);
      expect(reply.stats.search).toBe(indexedRows > 0 ? 'index' : 'exact');
    }
  }
  const coverage = `SELECT sum(indexed_rows) FROM \`${name}$index_coverage\` WHERE column_name = '${column}'`;
  expect(await cluster.column(coverage)).toEqual([indexedRows]);
}

describe.each([
  ['beside the other columns', 'inline', EVOLVING],
  ['in files of their own', 'apart', APART],
])('with vectors %s', (_, suffix, options) => {
  test('what pypaimon writes, backfills, deletes and indexes is read and searched', async () => {
    const name = `python_${suffix}`;
    const table = ref(name);
    await python.create(table, { columns: columnsOf({ caption: 'STRING', v: VECTOR }), options });
    const append = (from, to) =>
      python.write(
        table,
        range(from, to).map((id) => [id, `clip ${id}`, embed(id)]),
      );
    await append(0, 300);
    await append(300, 600);
    await python.addColumn(table, 'score', 'DOUBLE');
    await python.update(
      table,
      ['score'],
      range(0, 300).map((id) => [id, id / 4]),
    );
    await python.update(
      table,
      ['caption'],
      [
        [7, 'fixed'],
        [310, null],
      ],
    );
    await python.createIndex(table, 'v', 'ivf-flat');
    await python.delete(table, [0, 7, 249, 250, 599]);
    await python.write(
      table,
      range(600, 640).map((id) => [id, 'late', embed(id), 1]),
    );
    await expectSameHistory(python, name);
    await expectRightSearches(python, name, 'v', 'l2_distance', 600);
    expect(await cluster.column(`SELECT id FROM ${name} WHERE caption = 'clip 310' OR caption IS NULL`)).toEqual([310]);
    expect(await cluster.column(`SELECT count(*) FROM ${name} WHERE score IS NULL`)).toEqual([299]);
    expect(await cluster.column(`SELECT record_count FROM \`${name}$partitions\``)).toEqual([640]);
    expect(await cluster.rows(`SELECT * FROM \`${name}$files\``)).not.toEqual([]);

    await python.update(table, ['v'], [[10, embed(10, 'b')]]);
    await expectSameRows(python, name);
    await expectRightSearches(python, name, 'v', 'l2_distance', 300);
  });

  test('what Java writes, backfills, indexes and compacts is read and searched', async () => {
    const name = `java_${suffix}`;
    const table = ref(name);
    const small = { ...options, 'vector.target-file-size': '4 kb', 'compaction.min.file-num': '2' };
    await java.create(table, { columns: columnsOf({ caption: 'STRING', v: VECTOR }), options: small });
    await java.write(
      table,
      range(0, 2500).map((id) => [id, `clip ${id}`, embed(id)]),
    );
    await java.write(
      table,
      range(2500, 2600).map((id) => [id, `clip ${id}`, embed(id)]),
    );
    await java.alter(table, [
      { kind: 'addColumn', name: 'score', type: 'INT' },
      { kind: 'renameColumn', name: 'caption', to: 'title' },
    ]);
    await java.writeColumns(
      table,
      2500,
      ['score', 'title'],
      range(0, 100).map((at) => [at, at % 2 ? null : 'new']),
    );
    await java.alter(table, [{ kind: 'changeType', name: 'score', type: 'BIGINT' }]);
    await java.createIndex(table, 'v', 'ivf-rq');
    await python.delete(table, [1, 2, 2550]);
    await expectRightSearches(java, name, 'v', 'cosine_distance', 2600);
    await java.compactGroups(table);
    await expectSameHistory(java, name);
    await expectRightSearches(java, name, 'v', 'cosine_distance', 2600);
    expect(await cluster.column(`SELECT count(*) FROM ${name} WHERE score >= 50 AND title IS NULL`)).toEqual([25]);
  });
});

test('an index that Java updates a column under is not used for those rows', async () => {
  const table = ref('updated');
  await java.create(table, { columns: columnsOf({ v: VECTOR }), options: EVOLVING });
  for (const from of [0, 200, 400])
    await java.write(
      table,
      range(from, from + 200).map((id) => [id, embed(id)]),
    );
  await java.createIndex(table, 'v', 'ivf-flat');
  await java.writeColumns(
    table,
    0,
    ['v'],
    range(0, 200).map((id) => [embed(id, 'b')]),
  );
  await expectRightSearches(java, 'updated', 'v', 'l2_distance', 400);
  // One file now holds the old vectors and the new, and nothing tells them apart.
  await java.compactGroups({ ...table, options: { 'compaction.min.file-num': '2' } });
  await expectRightSearches(java, 'updated', 'v', 'l2_distance', 0);
});

test.each([
  ['ivf-sq', 'cosine'],
  ['ivf-pq', 'l2'],
  ['diskann', 'cosine'],
])('the metric of the %s index that pypaimon builds is read from its files', async (type, metric) => {
  const name = type.replace('-', '_');
  await python.create(ref(name), { columns: columnsOf({ v: VECTOR }), options: APART });
  await python.write(
    ref(name),
    range(0, 600).map((id) => [id, embed(id)]),
  );
  const options = { [`${type}.distance.metric`]: metric, 'global-index.row-count-per-shard': '1000' };
  await python.createIndex({ ...ref(name), options }, 'v', type);
  const sql = `SELECT id FROM ${name} ORDER BY ${metric}_distance_approximate(v, ?) LIMIT 1`;
  const reply = await cluster.sql(sql, [embed(421)], { refine_factor: 50 });
  expect([reply.stats.search, reply.rows]).toEqual(['index', [[421]]]);
});

test('a shard that names no snapshot serves no updated row, since the update may have raced its build', async () => {
  const table = ref('dated');
  await python.create(table, { columns: columnsOf({ v: VECTOR }), options: APART });
  await python.write(
    table,
    range(0, 300).map((id) => [id, embed(id, 'b')]),
  );
  await python.update(
    table,
    ['v'],
    range(0, 300).map((id) => [id, embed(id)]),
  );
  await python.createIndex(table, 'v', 'ivf-flat');
  const unused = readdirSync(join(warehouse, 'db.db/dated/index'));
  await python.write(
    table,
    range(300, 500).map((id) => [id, embed(id)]),
  );
  await python.createIndex(table, 'v', 'ivf-flat');
  // Copies, since a server remembers what it has learnt of a file.
  const copy = (name) => {
    cpSync(join(warehouse, 'db.db/dated'), join(warehouse, 'db.db', name), { recursive: true });
    return join(warehouse, 'db.db', name);
  };
  await expectRightSearches(python, 'dated', 'v', 'l2_distance', 200);

  const shards = join(copy('lost'), 'index');
  for (const name of readdirSync(shards)) if (!unused.includes(name)) rmSync(join(shards, name));
  expect(await cluster.column('SELECT count(v) FROM lost')).toEqual([500]);
  const search = cluster.failure('SELECT id FROM lost ORDER BY l2_distance_approximate(v, ?) LIMIT 1', [embed(1)]);
  expect(await search).toMatchObject({ code: 'MISSING_FILE', message: expect.stringContaining('global-index') });
});

test('the shards of partitions serve their own rows', async () => {
  const table = ref('parted');
  await python.create(table, {
    columns: columnsOf({ day: 'STRING', v: VECTOR }),
    partitionBy: ['day'],
    options: APART,
  });
  for (const from of [0, 300])
    await python.write(
      table,
      range(from, from + 300).map((id) => [id, `d${id % 2}`, embed(id)]),
    );
  await python.createIndex(table, 'v', 'ivf-flat');
  await expectSameRows(python, 'parted');
  await expectRightSearches(python, 'parted', 'v', 'l2_distance', 600);
});

test('normal files that list no columns leave the vectors to their own files', async () => {
  const table = ref('unlisted');
  const options = {
    ...APART,
    'data-evolution.write-cols-optimization.enabled': 'true',
    'compaction.min.file-num': '2',
  };
  await java.create(table, { columns: columnsOf({ v: VECTOR, n: 'INT' }), options });
  await java.write(
    table,
    range(0, 20).map((id) => [id, embed(id), id]),
  );
  await java.writeColumns(
    table,
    0,
    ['n'],
    range(0, 20).map((id) => [-id]),
  );
  await java.compactGroups(table);
  await expectSameHistory(java, 'unlisted');
  expect(await cluster.column('SELECT id FROM unlisted WHERE n = -4')).toEqual([4]);
});

test('statistics of partial files are matched to their columns, in whatever order those were written', async () => {
  const table = ref('bounded');
  const options = { ...EVOLVING, 'metadata.stats-mode': 'full' };
  await python.create(table, { columns: columnsOf({ a: 'INT', b: 'INT' }), options });
  for (const from of [0, 10])
    await python.write(
      table,
      range(from, from + 10).map((id) => [id, id, id]),
    );
  await python.update(
    table,
    ['b', 'a'],
    range(0, 10).map((id) => [id, 100 + id, -100 - id]),
  );
  await java.writeColumns(
    table,
    10,
    ['b', 'a'],
    range(10, 20).map((id) => [100 + id, -100 - id]),
  );
  await expectSameRows(java, 'bounded');
  expect(await cluster.column('SELECT id FROM bounded WHERE b IN (3, 103, 113) AND a < 0')).toEqual([3, 13]);
  expect((await cluster.sql('SELECT id FROM bounded WHERE b = 3')).stats.pagesRead).toBe(0);
});

test('a table that only tracks rows gives their ids', async () => {
  await java.create(ref('tracked'), {
    columns: columnsOf({ s: 'STRING' }),
    options: { 'row-tracking.enabled': 'true', 'compaction.min.file-num': '2' },
  });
  for (const from of [0, 5])
    await java.write(
      ref('tracked'),
      range(from, from + 5).map((id) => [id, `s${id}`]),
    );
  await java.compactGroups(ref('tracked'));
  await java.write(ref('tracked'), [[10, 'late']]);
  await expectSameHistory(java, 'tracked');
  expect(await cluster.column('SELECT first_row_id FROM tracked$files')).toEqual([null, 10]);
  expect(await cluster.column('SELECT id FROM tracked WHERE _ROW_ID IN (1, 7, 10) ORDER BY id')).toEqual([1, 7, 10]);
});

test('blobs are read through the placeholders of an update', async () => {
  const table = ref('media');
  await java.create(table, { columns: columnsOf({ image: 'BLOB' }), options: EVOLVING });
  await java.write(
    table,
    range(0, 30).map((id) => [id, id % 7 ? base64('x'.repeat(id)) : null]),
  );
  await python.update(
    table,
    ['image'],
    [
      [3, base64('new')],
      [4, null],
      [7, base64('was NULL')],
    ],
  );
  await python.delete(table, [5]);
  await expectSameHistory(java, 'media');
  expect(await cluster.column('SELECT image FROM media WHERE _ROW_ID IN (2, 3, 4, 5)')).toEqual([
    base64('xx'),
    base64('new'),
    null,
  ]);
});

describe.each([
  ['pypaimon', 'python_made'],
  ['Grebe', 'grebe_made'],
])('three engines share a table that %s created', (creator, name) => {
  const table = ref(name);
  const call = (procedure, more = '') => cluster.sql(`CALL sys.${procedure}(table => 'db.${name}'${more})`);
  const index = (column) =>
    call(
      'create_global_index',
      `, index_column => '${column}', index_type => 'ivf-rq', options => 'ivf-rq.distance.metric=cosine'`,
    );
  const expectAllAgree = () => Promise.all([java, python].map((oracle) => expectSameRows(oracle, name)));

  /** `fast` looks at nothing but the index. */
  async function expectFoundByUpstream(column) {
    const query = embed(77, 'b');
    const search = { column, vector: query, k: 10, nprobe: 1024, mode: 'fast', refineFactor: 8, select: ['id'] };
    const { columns, rows } = await java.read(table);
    const at = columns.findIndex((each) => each.name === column);
    const truth = ranked(
      rows.map((row) => [row[0], row[at]]),
      'cosine_distance',
      query,
    );
    const nearest = truth.slice(0, 10).map(([id]) => Number(id));
    const byMetric = { ...table, options: { 'ivf-rq.distance.metric': 'cosine' } };
    expect((await java.search(byMetric, search)).rows.flat()).toEqual(nearest);
    expect((await python.search(byMetric, search)).rows.flat().sort()).toEqual(nearest.toSorted());
  }

  test('pypaimon backfills a column, which Grebe indexes and searches', async () => {
    if (creator === 'pypaimon')
      await python.create(table, { columns: columnsOf({ caption: 'STRING' }), options: APART });
    else
      await cluster.sql(
        `CREATE TABLE ${name} (id INT, caption STRING) ${properties({ 'data-evolution.enabled': true })}`,
      );
    await python.write(
      table,
      range(0, 300).map((id) => [id, `clip ${id}`]),
    );
    await cluster.sql(
      ...insertInto(
        name,
        range(300, 600).map((id) => [id, `clip ${id}`]),
      ),
    );
    await python.addColumn(table, 'v', VECTOR);
    await python.update(
      table,
      ['v'],
      range(0, 600).map((id) => [id, embed(id)]),
    );
    await index('v');
    await expectRightSearches(python, name, 'v', 'cosine_distance', 600);
    await expectFoundByUpstream('v');
  });

  test('pypaimon and Java read what Grebe backfills and deletes, and search its index', async () => {
    await cluster.sql(`ALTER TABLE ${name} ADD COLUMNS (score DOUBLE, w ${VECTOR})`);
    await cluster.sql(`UPDATE ${name} SET score = id / 4`);
    const [values, params] = insertInto(
      '',
      range(0, 600).map((id) => [id, embed(id, 'b')]),
      '',
    );
    await cluster.sql(
      `MERGE INTO ${name} t USING (${values}) s (id, w) ON t.id = s.id WHEN MATCHED THEN UPDATE SET w = s.w`,
      params,
    );
    await cluster.sql(`UPDATE ${name} SET caption = 'fixed' WHERE id IN (7, 310)`);
    await index('w');
    await cluster.sql(`DELETE FROM ${name} WHERE id % 11 = 0`);
    await python.delete(table, [1]);
    await expectAllAgree();
    await expectRightSearches(java, name, 'w', 'cosine_distance', 600);
    await expectFoundByUpstream('w');
  });

  test('they agree after Grebe rewrites vectors, compacts and purges', async () => {
    await cluster.sql(`UPDATE ${name} SET v = w WHERE id = 10`);
    await expectAllAgree();
    await expectRightSearches(java, name, 'w', 'cosine_distance', 600);
    await index('v');
    await call('compact');
    await expectAllAgree();
    await expectRightSearches(java, name, 'v', 'cosine_distance', 600);
    await call('materialize_deletion_vectors');
    await expectAllAgree();
    await expectRightSearches(java, name, 'v', 'cosine_distance', 544);
    await expectFoundByUpstream('w');
  });
});
