import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { asOracleRows, Cluster, scratchWarehouse } from '../cluster.testing.ts';
import { documentedStatements, TAGS } from '../dataset-example.testing.ts';
import { properties } from '../model.testing.ts';
import { JavaOracle, PythonOracle } from './oracle.ts';

// Java and pypaimon read every kind of file that Grebe writes to a table with row ids.

const warehouse = scratchWarehouse();
const outside = scratchWarehouse();
let grebe;
let java;
let python;
beforeAll(async () => {
  [grebe, java, python] = await Promise.all([
    Cluster.start(warehouse, { backends: 2, flags: [`--allow-blobs=${outside}`] }),
    JavaOracle.start(),
    PythonOracle.start(),
  ]);
});
afterAll(() => Promise.all([grebe.close(), java.close(), python.close()]));

const ref = (table) => ({ warehouse, table: `default.${table}` });
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
const evolving = (options = {}) =>
  properties({ 'data-evolution.enabled': true, 'grebe.compaction': 'off', ...options });

async function expectSameRows(table, tag, step = tag) {
  const version = tag ? `FOR VERSION AS OF '${tag}'` : '';
  const ours = sorted(asOracleRows(await grebe.sql(`SELECT *, _ROW_ID, _SEQUENCE_NUMBER FROM ${table} ${version}`)));
  for (const oracle of [java, python])
    expect(
      sorted((await oracle.read(ref(table), { tag, rowIds: true })).rows),
      `${oracle.constructor.name}: ${step}`,
    ).toEqual(ours);
}

async function runChecked(table, statements) {
  for (const statement of statements) {
    await grebe.sql(statement);
    await expectSameRows(table, undefined, statement);
  }
}

async function expectNearest(table, search, id) {
  for (const oracle of [java, python]) {
    const { rows } = await oracle.search(ref(table), { k: 1, nprobe: 64, select: ['id'], ...search });
    expect(rows.flat().map(Number), oracle.constructor.name).toEqual([id]);
  }
}

test('the documented example, at each step and after its upkeep', async () => {
  const { example, reference } = documentedStatements();
  for (const statement of example) await grebe.sql(statement);
  for (const tag of TAGS) await expectSameRows('clips', tag);
  const search = { column: 'embedding_v2', vector: [0, 1, 0], mode: 'fast' };
  await expectNearest('clips', search, 2);
  await runChecked('clips', reference);
  await expectNearest('clips', search, 2);
});

test('vectors and blobs that are updated after the schema has moved on, then compacted and purged', async () => {
  await grebe.sql(`CREATE TABLE moving (id INT, day INT, v VECTOR<FLOAT, 2>, w VECTOR<FLOAT, 2>, b BLOB) PARTITIONED BY (day)
    ${evolving({ 'compaction.min.file-num': 3 })}`);
  const insert = (id) =>
    `INSERT INTO moving (id, day, v, w, b) VALUES (${id}, 1, [${id}, 0], [0, ${id}], 'b'), (${id + 1}, 1, [${id + 1}, 0], [1, 1], NULL)`;
  await runChecked('moving', [insert(0), insert(2), insert(4), "INSERT INTO moving VALUES (9, 2, [9, 0], [9, 9], '')"]);
  await grebe.sql('ALTER TABLE moving ADD COLUMNS (note STRING, late BLOB)');
  await grebe.sql("CALL sys.create_global_index('moving', 'v', 'ivf-flat', NULL, 'ivf-flat.distance.metric=l2')");
  await runChecked('moving', [insert(6), "UPDATE moving SET v = [20, 0], b = 'new', late = 'late' WHERE id = 3"]);
  await expectNearest('moving', { column: 'v', vector: [3.1, 0], mode: 'fast' }, 9);
  await runChecked('moving', [
    "UPDATE moving SET note = 'n', b = NULL WHERE id IN (0, 4)",
    'DELETE FROM moving WHERE id IN (1, 5)',
    "UPDATE moving SET late = 'all' WHERE id <> 3",
    "CALL sys.compact('moving')",
    'UPDATE moving SET w = [7, 7] WHERE id = 2',
    "CALL sys.create_global_index('moving', 'v', 'ivf-flat')",
    "CALL sys.materialize_deletion_vectors('moving')",
  ]);
  // pypaimon fails on the files of a dropped column for as long as the table has them.
  await grebe.sql('ALTER TABLE moving DROP COLUMNS (w, late)');
  await runChecked('moving', ["CALL sys.compact('moving')"]);
  await expectNearest('moving', { column: 'v', vector: [19, 0], mode: 'fast' }, 3);
});

test.each(['java', 'python'])('one of two vectors that %s wrote to one file', async (engine) => {
  const table = `shared_${engine}`;
  await grebe.sql(`CREATE TABLE ${table} (id INT, v VECTOR<FLOAT, 2>, w VECTOR<FLOAT, 2>) ${evolving()}`);
  await { java, python }[engine].write(ref(table), [
    [1, [1, 0], [0, 1]],
    [2, [2, 0], [0, 2]],
  ]);
  await runChecked(table, [
    `INSERT INTO ${table} VALUES (3, [3, 0], [0, 3])`,
    `UPDATE ${table} SET w = [5, 5] WHERE id > 1`,
    `DELETE FROM ${table} WHERE id = 1`,
    `CALL sys.compact('${table}')`,
  ]);
  expect(await grebe.rows(`SELECT * FROM ${table} ORDER BY id`)).toEqual([
    [2, [2, 0], [5, 5]],
    [3, [3, 0], [5, 5]],
  ]);
});

test('descriptors', async () => {
  const path = join(outside, 'raw.bin');
  writeFileSync(path, 'header+payload');
  await grebe.sql(`CREATE TABLE linked (id INT, b BLOB) ${evolving({ 'blob-descriptor-field': 'b' })}`);
  await runChecked('linked', [
    `INSERT INTO linked VALUES (1, path_to_descriptor('${path}', 0, 6)), (2, NULL)`,
    `UPDATE linked SET b = path_to_descriptor('${path}', 7, 7) WHERE id = 2`,
    "CALL sys.compact('linked')",
  ]);
});

test('row tracking alone', async () => {
  await grebe.sql(`CREATE TABLE tracked (id INT, name STRING) ${properties({ 'row-tracking.enabled': true })}`);
  await runChecked('tracked', [
    "INSERT INTO tracked VALUES (1, 'a'), (2, 'b'), (3, 'c')",
    "INSERT INTO tracked VALUES (4, 'd'), (5, 'e')",
    'DELETE FROM tracked WHERE id IN (1, 5)',
  ]);
  // pypaimon does not read the row ids that a file stores.
  for (const statement of ["UPDATE tracked SET name = 'x' WHERE id = 2", "CALL sys.compact('tracked')"]) {
    await grebe.sql(statement);
    const rows = [
      [2, 'x', '1', '4'],
      [3, 'c', '2', '1'],
      [4, 'd', '3', '2'],
    ];
    expect(sorted((await java.read(ref('tracked'), { rowIds: true })).rows)).toEqual(sorted(rows));
    expect(sorted((await python.read(ref('tracked'))).rows)).toEqual(sorted(rows.map((row) => row.slice(0, 2))));
  }
});

test('upstream goes on writing where Grebe left off', async () => {
  await grebe.sql(`CREATE TABLE turns (id INT, name STRING) ${evolving()}`);
  await runChecked('turns', [
    "INSERT INTO turns VALUES (1, 'a'), (2, 'b'), (3, 'c')",
    'DELETE FROM turns WHERE id = 1',
  ]);
  await python.delete(ref('turns'), [1]);
  await java.write(ref('turns'), [[4, 'd']]);
  await runChecked('turns', ["UPDATE turns SET name = 'x'", "CALL sys.compact('turns')"]);
  expect(await grebe.rows('SELECT *, _ROW_ID FROM turns ORDER BY id')).toEqual([
    [3, 'x', 2],
    [4, 'x', 3],
  ]);
});
