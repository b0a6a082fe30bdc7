import { randomBytes } from 'node:crypto';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Cluster, scratchWarehouse } from '../cluster.testing.ts';
import { runPeer } from './format-peers.ts';

type Row = [id: number, thumbnail: string | null, video: string | null, embedding: number[] | null];

const [warehouse, videos] = [scratchWarehouse(), scratchWarehouse()];
let db: Cluster;
let rows: Row[];

/** JSON gives a float by its shortest digits. */
const exact = (found: Row[]) => found.map((row) => row.with(3, row[3]?.map(Math.fround) ?? null));

beforeAll(async () => {
  writeFileSync(join(videos, 'film.mp4'), randomBytes(4000));
  rows = await runPeer('pinned', 'multimodal_table.py', warehouse, join(videos, 'film.mp4'));
  db = await Cluster.start(warehouse, { database: 'db', backends: 1, flags: [`--allow-blobs=${videos}`] });
});
afterAll(() => db?.close());

test('a scan gives the blobs and the Vortex vectors that pypaimon reads', async () => {
  expect(readdirSync(join(warehouse, 'db.db/clips/bucket-0')).join(' ')).toMatch(/\.vector\.vortex/);
  expect(exact(await db.rows('SELECT * FROM clips ORDER BY id'))).toEqual(rows);
});

test('so does a take', async () => {
  const ids = [0, 1, 3, 5, 2730, 2731, 2999, 3000, 3099];
  const taken = await db.rows(`SELECT * FROM clips WHERE _ROW_ID IN (${ids}) ORDER BY id`);
  expect(exact(taken)).toEqual(ids.map((id) => rows[id]));
});

test('a search of the Vortex vectors finds the nearest rows', async () => {
  const query = rows[2800]![3]!;
  const distanceOf = (row: Row) => row[3]?.reduce((sum, x, at) => sum + (x - query[at]!) ** 2, 0) ?? Number.MAX_VALUE;
  const nearest = rows.toSorted((a, b) => distanceOf(a) - distanceOf(b)).slice(0, 10);
  const found = await db.rows('SELECT * FROM clips ORDER BY l2_distance(embedding, ?) LIMIT 10', [query]);
  expect(exact(found)).toEqual(nearest);
});

test('so does an index that is built from them', async () => {
  await db.sql(
    "CALL sys.create_global_index(table => 'db.clips', index_column => 'embedding', index_type => 'ivf-flat', options => 'ivf-flat.distance.metric=l2')",
  );
  const sql = 'SELECT id FROM clips ORDER BY l2_distance_approximate(embedding, ?) LIMIT 1';
  expect(await db.sql(sql, [rows[2800]![3]])).toMatchObject({ rows: [[2800]], stats: { search: 'index' } });
});

test.each([
  ['thumbnail', 1],
  ['video', 2],
] as const)('the endpoint streams a %s', async (column, position) => {
  const reply = await fetch(`${db.url}/v1/tables/db/clips/blobs/${column}/3049`);
  expect(Buffer.from(await reply.arrayBuffer()).toString('base64')).toBe(rows[3049]![position]);
});
