import { afterAll, expect, test } from 'vitest';
import { LocalBackend } from '../backend/local-backend.ts';
import { valuesOf } from '../core/columns/values.ts';
import { MiB } from '../core/limits.ts';
import { collect } from '../core/operators/run.ts';
import { Engine } from '../frontend/engine.ts';
import { LocalStorage } from '../lake-reader/storage/local-storage.ts';
import { Warehouse } from '../lake-reader/table/warehouse.ts';
import { scratchWarehouse } from './cluster.testing.ts';
import { indexOptions, insertInto, properties } from './model.testing.ts';

// Races that are too rare to meet by chance: a job is held at a known point while another frontend goes ahead.

const warehouse = scratchWarehouse();
const backend = new LocalBackend({ warehouse, memoryBytes: 128 * MiB, threads: 1 });
afterAll(() => backend.close());

/** A frontend whose `after` hook runs once each write job has finished, before the frontend learns of it. */
function frontend({
  after = async () => {},
  beforeQuery = async () => {},
  storage = new LocalStorage(warehouse),
} = {}) {
  const kinds = [];
  const node = {
    name: 'shared',
    async *run(...args) {
      await beforeQuery();
      yield* backend.run(...args);
    },
    async write(job) {
      kinds.push(job.kind);
      const result = await backend.write(job);
      await after(job);
      return result;
    },
    close: async () => {},
  };
  const engine = new Engine(storage, [node]);
  const sql = async (text, params = []) => {
    const result = await engine.execute(
      { sql: text, params, database: 'default', settings: {} },
      new AbortController(),
    );
    return (await collect(result.batches)).flatMap((batch) => valuesOf(batch.columns.get('$0')));
  };
  return { sql, kinds, idle: () => engine.close() };
}

/** Runs `action` the first time that `when` holds. */
function once(when, action) {
  let done = false;
  return async (job) => {
    if (done || !when(job)) return;
    done = true;
    await action();
  };
}

const rival = frontend();
const create = (table, options = {}) =>
  rival.sql(
    `CREATE TABLE ${table} (id INT, n INT, embedding VECTOR<FLOAT, 2>) ${properties({ 'primary-key': 'id', ...indexOptions(), ...options })}`,
  );
const items = (ids, n) => ids.map((id) => [id, n, [id % 7, id % 11]]);
const range = (from, to, step = 1) => Array.from({ length: (to - from) / step }, (_, at) => from + at * step);

test('a write whose sequence numbers were taken is numbered again, and wins', async () => {
  await create('renumbered', { 'write-only': true });
  const slow = frontend({
    after: once(
      () => true,
      () => rival.sql(...insertInto('renumbered', items([3, 2, 1], 1))),
    ),
  });
  await slow.sql(...insertInto('renumbered', items([1], 2)));
  expect(slow.kinds).toEqual(['flush', 'renumber']);
  expect(await rival.sql('SELECT n FROM renumbered ORDER BY id')).toEqual([2, 1, 1]);
});

test('a compaction that another has overtaken does not undo its deletion vectors', async () => {
  await create('overtaken');
  await rival.sql(...insertInto('overtaken', items(range(0, 50), 0)));
  const slow = frontend({
    after: once(
      (job) => job.kind === 'compact',
      () => rival.sql('DELETE FROM overtaken WHERE id = 7'),
    ),
  });
  await slow.sql('DELETE FROM overtaken WHERE id = 8');
  expect(await rival.sql('SELECT id FROM overtaken WHERE id BETWEEN 6 AND 9')).toEqual([6, 9]);
});

test('rows deleted or replaced during a background merge stay so', async () => {
  await create('merged');
  await rival.sql(...insertInto('merged', items(range(0, 26_000, 2), 0)));
  await rival.sql(...insertInto('merged', items(range(1, 10_001, 2), 0)));
  await rival.idle();
  const meanwhile = async () => {
    await rival.sql('DELETE FROM merged WHERE id IN (2, 3)');
    await rival.sql(...insertInto('merged', items([4, 5], 1)));
  };
  const isMerge = (job) => job.kind === 'compact' && job.inputs.every((at) => job.files[at].level > 0);
  const merging = frontend({ after: once(isMerge, meanwhile) });
  await merging.sql(...insertInto('merged', items(range(30_000, 35_000), 0)));
  await merging.idle();

  expect(merging.kinds).toContain('carry');
  expect(await rival.sql('SELECT 10 * id + n FROM merged WHERE id < 7 ORDER BY id')).toEqual([0n, 10n, 41n, 51n, 60n]);
  const { buckets } = await new Warehouse(new LocalStorage(warehouse)).table('default', 'merged');
  expect(new Set(buckets[0].entries.map((entry) => entry._FILE._LEVEL)).size).toBe(2);
});

test('files written for a dropped table do not enter its successor', async () => {
  await create('reborn');
  const slow = frontend({
    after: once(
      () => true,
      () => rival.sql('DROP TABLE reborn').then(() => create('reborn')),
    ),
  });
  await expect(slow.sql(...insertInto('reborn', items([1], 1)))).rejects.toMatchObject({ code: 'COMMIT_CONFLICT' });
  expect(await rival.sql('SELECT id FROM reborn')).toEqual([]);
});

test('a query that outlives its snapshot says so', async () => {
  await create('expiring');
  await rival.sql(...insertInto('expiring', items([1], 1)));
  const expire = async () => {
    await rival.sql('TRUNCATE TABLE expiring');
    await rival.sql("CALL sys.expire_snapshots(table => 'expiring', retain_max => 1, retain_min => 1)");
  };
  const slow = frontend({ beforeQuery: once(() => true, expire) });
  await expect(slow.sql('SELECT n FROM expiring')).rejects.toMatchObject({ code: 'SNAPSHOT_EXPIRED' });
});

test('a commit that fails after its snapshot has appeared keeps its files', async () => {
  await create('uncertain');
  const storage = new LocalStorage(warehouse);
  const put = storage.putIfAbsent.bind(storage);
  storage.putIfAbsent = (...args) => put(...args).then(() => Promise.reject(new Error('the disk went away')));
  await expect(frontend({ storage }).sql(...insertInto('uncertain', items([1], 5)))).rejects.toThrow('may or may not');
  expect(await rival.sql('SELECT n FROM uncertain')).toEqual([5]);
});
