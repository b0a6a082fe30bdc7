import { once } from 'node:events';
import { cpSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startNode } from '../deploy/node-process.ts';
import { Cluster, scratchWarehouse } from './cluster.testing.ts';
import { FIXTURE_DATABASE, FIXTURE_WAREHOUSE, loadExpected, tableFolder } from './fixtures/fixtures.ts';

const warehouse = scratchWarehouse('flat_l2');
let cluster;
beforeAll(async () => {
  cluster = await Cluster.start(warehouse, { backends: 2, database: FIXTURE_DATABASE });
});
afterAll(() => cluster.close());

let copies = 0;
/** A copy under a new name, so that nothing of it is cached. */
function freshCopy(fixture) {
  const name = `copy_${++copies}`;
  const folder = join(warehouse, `${FIXTURE_DATABASE}.db`, name);
  cpSync(tableFolder(fixture), folder, { recursive: true });
  return { name, folder };
}

describe('a damaged file', () => {
  const DAMAGE = {
    'cut in half': (bytes) => bytes.subarray(0, bytes.length >> 1),
    emptied: () => Buffer.alloc(0),
    'overwritten with noise': (bytes) => bytes.map((_, at) => (at * 151 + 7) % 256),
  };
  const KINDS = [
    'schema/schema-',
    'snapshot/snapshot-',
    'manifest/manifest-list-',
    'manifest/index-manifest-',
    'manifest/manifest-[0-9a-f]{8}',
    'index/index-',
    'bucket-./data-',
  ];

  test.each(KINDS.flatMap((kind) => Object.keys(DAMAGE).map((damage) => [kind, damage])))(
    '%s, %s, is named, and reads again once restored',
    async (kind, damage) => {
      const { name, folder } = freshCopy('level0');
      const search = (table) => [
        `SELECT * FROM ${table} ORDER BY l2_distance_approximate(embedding, ?) LIMIT 5000`,
        [Array(20).fill(0)],
      ];
      const files = readdirSync(folder, { recursive: true }).filter((path) => new RegExp(`^${kind}`).test(path));
      for (const file of files) writeFileSync(join(folder, file), DAMAGE[damage](readFileSync(join(folder, file))));

      const error = await cluster.failure(...search(name));
      expect(error).toMatchObject({
        status: 500,
        code: 'DAMAGED_FILE',
        message: expect.stringMatching(`${name}/${kind}`),
      });
      expect(await cluster.rows('SELECT id FROM flat_l2 LIMIT 1')).toHaveLength(1);
      cpSync(tableFolder('level0'), folder, { recursive: true });
      expect(await cluster.rows(...search(name))).toHaveLength(loadExpected('level0').rows.length);
    },
  );

  test('one flipped bit in a data page fails its checksum', async () => {
    const { name, folder } = freshCopy('not_null_append');
    const file = join(
      folder,
      readdirSync(folder, { recursive: true }).find((path) => path.endsWith('.parquet')),
    );
    const bytes = readFileSync(file);
    bytes[60] ^= 1;
    writeFileSync(file, bytes);
    expect((await cluster.failure(`SELECT * FROM ${name}`)).message).toContain('fails its checksum');
  });

  test('a missing data file is named', async () => {
    const { name, folder } = freshCopy('flat_l2');
    rmSync(join(folder, 'bucket-0'), { recursive: true });
    expect(await cluster.failure(`SELECT * FROM ${name}`)).toMatchObject({
      code: 'MISSING_FILE',
      message: expect.stringContaining('bucket-0/data-'),
    });
  });
});

describe('each statement reads the newest state', () => {
  test('after a rollback and a new commit, whatever the hint says', async () => {
    const { name, folder } = freshCopy('level0');
    const snapshotId = async () => (await cluster.sql(`SELECT id FROM ${name} LIMIT 1`)).stats.snapshotId;
    const newest = await snapshotId();
    const file = join(folder, `snapshot/snapshot-${newest}`);
    renameSync(file, join(folder, 'aside'));
    expect(await snapshotId()).toBe(newest - 1);
    writeFileSync(join(folder, 'snapshot/LATEST'), '1');
    renameSync(join(folder, 'aside'), file);
    expect(await snapshotId()).toBe(newest);
  });

  test('after a table is dropped and another takes its name', async () => {
    const { name, folder } = freshCopy('rq_l2');
    expect(await cluster.rows(`SELECT id FROM ${name}`)).toHaveLength(loadExpected('rq_l2').rows.length);
    rmSync(folder, { recursive: true });
    expect((await cluster.failure(`SELECT id FROM ${name}`)).code).toBe('UNKNOWN_TABLE');
    cpSync(tableFolder('flat_cosine'), folder, { recursive: true });
    expect(await cluster.rows(`SELECT id FROM ${name}`)).toHaveLength(loadExpected('flat_cosine').rows.length);
  });

  test('after a schema change, which makes no snapshot', async () => {
    const { name, folder } = freshCopy('rq_l2');
    const labels = await cluster.column(`SELECT label FROM ${name}`);
    const schema = JSON.parse(readFileSync(join(folder, 'schema/schema-0'), 'utf8').replace('"label"', '"tag"'));
    writeFileSync(join(folder, 'schema/schema-1'), JSON.stringify({ ...schema, id: 1 }));
    expect(await cluster.column(`SELECT tag FROM ${name}`)).toEqual(labels);
    writeFileSync(
      join(folder, 'schema/schema-2'),
      JSON.stringify({ ...schema, id: 2, options: { 'chain-table.enabled': 'true' } }),
    );
    expect(await cluster.failure(`SELECT id FROM ${name}`)).toMatchObject({
      code: 'UNSUPPORTED',
      message: expect.stringContaining('chain-table'),
    });
  });
});

test('losing a backend loses no row, losing all is an error, and one that is back serves again', async () => {
  const start = async (...args) => {
    const node = await startNode([...args, `--warehouse=${FIXTURE_WAREHOUSE}`]);
    onTestFinished(() => node.child.kill());
    return node;
  };
  const backends = await Promise.all([
    start('backend', '--port=0', '--threads=1'),
    start('backend', '--port=0', '--threads=1'),
  ]);
  const frontend = new Cluster(
    await start('frontend', '--port=0', ...backends.map(({ url }) => `--backend=${url}`)),
    FIXTURE_DATABASE,
  );
  const rows = await frontend.rows('SELECT id FROM rq_l2');

  backends[0].child.kill('SIGKILL');
  await once(backends[0].child, 'exit');
  expect(await frontend.rows('SELECT id FROM rq_l2')).toEqual(rows);
  expect((await fetch(`${frontend.url}/readyz`)).status).toBe(200);

  backends[1].child.kill('SIGKILL');
  await once(backends[1].child, 'exit');
  expect(await frontend.failure('SELECT id FROM rq_l2')).toMatchObject({
    status: 503,
    message: expect.stringContaining('Check that it is running'),
  });
  expect((await fetch(`${frontend.url}/readyz`)).status).toBe(503);

  await start('backend', `--port=${backends[0].url.port}`, '--threads=1');
  expect(await frontend.rows('SELECT id FROM rq_l2')).toEqual(rows);
});
