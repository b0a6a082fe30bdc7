import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { ReadCache } from '../lake-reader/cache.ts';
import { LocalStorage } from '../lake-reader/storage/local-storage.ts';
import { Warehouse } from '../lake-reader/table/warehouse.ts';
import { Cluster, scratchWarehouse } from './cluster.testing.ts';
import { multiplyFiles, multiplySnapshots } from './large-tables.ts';

const root = scratchWarehouse();
let server;
beforeAll(async () => {
  server = await Cluster.start(root);
});
afterAll(() => server.close());

test('a long history is not listed to find a few new snapshots, and is after a rollback, expiry or many more', async () => {
  await server.sql("CREATE TABLE old (id INT) TBLPROPERTIES ('grebe.compaction' = 'off')");
  await server.sql('INSERT INTO old VALUES (1)');
  await multiplySnapshots(root, 'old', 1000);
  const storage = new LocalStorage(root);
  const list = vi.spyOn(storage, 'list');
  const warehouse = new Warehouse(storage);
  const newest = async () => {
    list.mockClear();
    const { snapshot } = await warehouse.table('default', 'old');
    return [snapshot.id, list.mock.calls.some(([path]) => path.endsWith('/snapshot'))];
  };
  const remove = (...ids) => ids.map((id) => rmSync(join(root, `default.db/old/snapshot/snapshot-${id}`)));
  expect(await newest()).toEqual([1000, true]);
  await multiplySnapshots(root, 'old', 1003);
  expect(await newest()).toEqual([1003, false]);
  await server.sql('ALTER TABLE old ADD COLUMN n INT');
  expect(await newest()).toEqual([1003, false]);
  await multiplySnapshots(root, 'old', 1020);
  expect(await newest()).toEqual([1020, true]);
  remove(1020, 1019);
  expect(await newest()).toEqual([1018, true]);
  await multiplySnapshots(root, 'old', 1030);
  await server.sql("CALL sys.expire_snapshots('old', retain_max => 1, retain_min => 1, max_deletes => 2000)");
  expect(await newest()).toEqual([1030, true]);
});

test('opening many files flushes other files from a cache, and nothing else', async () => {
  const cache = new ReadCache(100_000);
  const load = async () => ({});
  const view = await cache.get('view', load, () => 10_000);
  for (let file = 0; file < 1000; file++) await cache.getFile(`file-${file}`, load, () => 1000);
  expect([cache.peek('view') === view, cache.peek('file-0'), cache.peek('file-999')]).toEqual([true, undefined, {}]);
});

test('a search of more files than a small heap has room for the footers of', async () => {
  const others = Array.from({ length: 60 }, (_, at) => `c${at} INT`);
  await server.sql(`CREATE TABLE wide (v VECTOR<FLOAT, 2>, ${others}) TBLPROPERTIES ('grebe.compaction' = 'off')`);
  await server.sql('INSERT INTO wide (v) VALUES ([3, 4])');
  await multiplyFiles(root, 'wide', 2000);
  vi.stubEnv('NODE_OPTIONS', '--max-old-space-size=96');
  const small = await Cluster.start(root, { flags: ['--memory=700MiB', '--threads=1'] }).finally(vi.unstubAllEnvs);
  const search = 'SELECT l2_distance(v, [0, 0]) AS d FROM wide ORDER BY d LIMIT 2';
  expect(await small.column(search).finally(() => small.close())).toEqual([5, 5]);
});

test('rows are fetched and compacted in order from more files than are open at once', async () => {
  await server.sql("CREATE TABLE many (v VECTOR<FLOAT, 2>, s STRING) TBLPROPERTIES ('grebe.compaction' = 'off')");
  await server.sql("INSERT INTO many VALUES ([2, 0], 'far'), ([1, 0], 'near')");
  await multiplyFiles(root, 'many', 1500);
  const [far, near] = [
    [[2, 0], 'far'],
    [[1, 0], 'near'],
  ];
  const search = 'SELECT * FROM many ORDER BY l2_distance(v, [0, 0]) LIMIT 2900';
  expect(await server.rows(search, [], { materialization: 'one-pass' })).toEqual([
    ...Array(1500).fill(near),
    ...Array(1400).fill(far),
  ]);
  await server.sql("CALL sys.compact('many')");
  expect(await server.rows('SELECT * FROM many')).toEqual(Array(1500).fill([far, near]).flat());
});
