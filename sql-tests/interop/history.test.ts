import { afterAll, beforeAll, expect, test } from 'vitest';
import { Cluster, scratchWarehouse } from '../cluster.testing.ts';
import { JavaOracle } from './oracle.ts';

const warehouse = scratchWarehouse();
const refOf = (table) => ({ warehouse, table: `db.${table}` });

let java: JavaOracle;
let grebe: Cluster;
beforeAll(async () => {
  [java, grebe] = await Promise.all([JavaOracle.start(), Cluster.start(warehouse, { database: 'db' })]);
  await grebe.sql('CREATE DATABASE db');
});
afterAll(() => Promise.all([java.close(), grebe.close()]));

const create = (table) => grebe.sql(`CREATE TABLE ${table} (id INT PRIMARY KEY) TBLPROPERTIES ('bucket' = '1')`);
const javaIds = async (table, version = {}) => (await java.read(refOf(table), version)).rows.flat().sort();
const grebeIds = (from) => grebe.column(`SELECT id FROM ${from} ORDER BY id`);

test("Java reads Grebe's tags, branches from one, and writes on after a rollback to an expired snapshot", async () => {
  await create('t');
  await java.write(refOf('t'), [[1]]);
  await grebe.sql("CALL sys.create_tag('t', 'one', time_retained => '1 d')");
  await java.write(refOf('t'), [[2]]);
  await java.tag(refOf('t'), 'two');
  await java.branch(refOf('t'), 'b', 'one');
  await java.write(refOf('t$branch_b'), [[5]]);
  expect(await javaIds('t', { tag: 'one' })).toEqual([1]);
  expect(await grebeIds('t@tag(two)')).toEqual([1, 2]);

  await grebe.sql("CALL sys.expire_snapshots('t', 1, 1)");
  await grebe.sql("CALL sys.rollback('t', 'one')");
  await java.write(refOf('t'), [[3]]);
  expect([await javaIds('t'), await grebeIds('t')]).toEqual([
    [1, 3],
    [1, 3],
  ]);
  expect(await grebeIds('t@branch(b)')).toEqual([1, 5]);
  expect(await grebe.column('SELECT tag_name FROM t$tags')).toEqual(['one']);
});

test("rolling back Java's compaction does not make Grebe compact against it", async () => {
  await create('u');
  await grebe.sql('INSERT INTO u VALUES (1)');
  await grebe.sql("CALL sys.create_tag('u', 'ours')");
  await java.write(refOf('u'), [[2]]);
  await java.compact(refOf('u'), 'full');
  await grebe.sql("CALL sys.rollback('u', tag => 'ours')");
  expect(await javaIds('u')).toEqual([1]);
  expect((await grebe.sql('INSERT INTO u VALUES (3)')).notice).toContain('does not compact');
});
