import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { FIXTURE_WAREHOUSE, type FixtureName, loadExpected } from '../fixtures/fixtures.ts';
import { fixtureRef, sortedById } from './expectations.ts';
import { deletes, indexed } from './histories/history.ts';
import { dense, itemColumns, items, range, vector } from './histories/sample-data.ts';
import { JavaOracle, PythonOracle } from './oracle.ts';
import type { Metric, Options } from './protocol.ts';
import { REPOSITORY } from './setup.ts';
import { writeVectorFile } from './vector-files.ts';

const warehouse = mkdtempSync(join(tmpdir(), 'grebe-oracle-'));
const rows = items(dense(8));
let java: JavaOracle;
let python: PythonOracle;

beforeAll(async () => {
  [java, python] = await Promise.all([JavaOracle.start(), PythonOracle.start()]);
});
afterAll(async () => {
  await Promise.all([java.close(), python.close()]);
  rmSync(warehouse, { recursive: true });
});

async function createItems(name: string, options: Options = indexed('ivf-flat', 'l2')) {
  const table = { warehouse, table: `db.${name}` };
  await java.create(table, { columns: itemColumns(8), primaryKey: ['id'], options });
  return table;
}

function score(metric: Metric, a: readonly number[], b: readonly number[]) {
  const dot = (x: readonly number[], y: readonly number[]) => x.reduce((sum, each, i) => sum + each * y[i]!, 0);
  if (metric === 'inner_product') return dot(a, b);
  if (metric === 'cosine') return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)) || 0;
  return 1 / (1 + dot(a, a) - 2 * dot(a, b) + dot(b, b));
}

test.each<FixtureName>(['flat_l2', 'flat_inner_product', 'flat_cosine'])(
  'a search of every list of %s scores as brute force does',
  async (name) => {
    const { index, rows: stored } = loadExpected(name);
    const query = vector(8, 'brute force');
    const best = stored
      .flatMap(([, , , embedding]) => (embedding ? [score(index!.metric, query, embedding as number[])] : []))
      .sort((a, b) => b - a)
      .slice(0, 20);
    const search = { column: 'embedding', vector: query, k: 20, nprobe: 1024 };
    const { scores } = await java.search(fixtureRef(name, FIXTURE_WAREHOUSE), search);
    expect(scores).toEqual(best.map((each) => expect.closeTo(each, 4)));
  },
);

test.each([
  ['ivf-rq', 'l2', 3],
  ['ivf-rq', 'cosine', undefined],
  ['ivf-flat', 'inner_product', undefined],
] as const)('the plug-in writes the bytes that paimon-vindex does for %s, %s', async (type, metric, bits) => {
  const name = `bulk_${metric}`;
  const [vectorsFile, indexFile] = [join(warehouse, `${name}.f32`), join(warehouse, `${name}.index`)];
  const numbers = range(0, 700);
  writeVectorFile(vectorsFile, Float32Array.from(numbers.flatMap((n) => vector(8, n))));
  const table = await createItems(name, indexed(type, metric, bits));
  await java.writeVectors(table, {
    vectorsFile,
    vectorColumn: 'embedding',
    dimension: 8,
    rowNumberColumn: 'id',
    columns: { label: numbers, version: numbers },
  });
  await python.buildIndex({ vectorsFile, dimension: 8, indexFile, type, metric, bits });

  const [segment] = (await java.describe(table)).segments;
  expect(readFileSync(join(warehouse, 'db.db', name, segment!.path)).equals(readFileSync(indexFile))).toBe(true);

  const queriesFile = join(warehouse, `${name}.queries`);
  writeVectorFile(queriesFile, Float32Array.from(vector(8, 'query')));
  const bare = await python.searchIndex({ indexFile, queriesFile, k: 10, nprobe: 1, allowedIds: range(0, 350) });
  const hits = await java.search(table, {
    column: 'embedding',
    vector: vector(8, 'query'),
    k: 10,
    nprobe: 1,
    filter: [{ column: 'label', op: '<', value: 350 }],
  });
  expect([hits.rows.map(([id]) => id)]).toEqual(bare.ids);
});

test('an open writer commits many times, and every snapshot stays readable', async () => {
  const table = await createItems('streamed');
  const writer = await java.openWriter(table);
  await writer.write(rows(range(0, 100), 1));
  const { snapshot } = await writer.commit();
  await writer.write([...deletes(rows(range(0, 10), 1)), ...rows([99], 2)]);
  await writer.commit();
  await writer.compact('full');
  await writer.commit();
  await writer.close();

  expect(sortedById((await java.read(table)).rows)).toEqual([...rows(range(10, 99), 1), ...rows([99], 2)]);
  expect((await java.read(table, { snapshot: snapshot! })).rows).toEqual(rows(range(0, 100), 1));
  expect((await java.describe(table)).files).toMatchObject([{ level: 5, rows: 90, deleted: 0 }]);
});

test('an overwrite replaces the rows', async () => {
  const table = await createItems('overwritten');
  await java.write(table, rows(range(0, 10), 1));
  await java.write(table, rows([20], 2), { overwrite: true });
  expect((await java.read(table)).rows).toEqual(rows([20], 2));
});

test('mode fast leaves out the levels that have no valid index, and mode full scans them', async () => {
  const table = fixtureRef('index_gaps', FIXTURE_WAREHOUSE);
  const versionsFound = async (mode: 'fast' | 'full') => {
    const search = { column: 'embedding', vector: vector(8, 0), k: 1000, nprobe: 1024, mode, select: ['version'] };
    return [...new Set((await java.search(table, search)).rows.flat())].sort();
  };
  expect(await versionsFound('fast')).toEqual([1]);
  // Version 5 sits in a file that was never rewritten, which no mode searches.
  expect(await versionsFound('full')).toEqual([1, 2, 3, 4]);
});

test('mode fast loses a whole level when a filter prunes some of its files', async () => {
  const filter = [{ column: 'id', op: '<', value: 40 }] as const;
  const search = { column: 'embedding', vector: vector(8, 0), k: 10, nprobe: 1024, filter };
  const table = fixtureRef('flat_l2', FIXTURE_WAREHOUSE);
  expect((await java.search(table, { ...search, mode: 'fast' })).rows).toHaveLength(0);
  expect((await java.search(table, { ...search, mode: 'full' })).rows).toHaveLength(10);
});

test('a failed command reports its cause, and the next one works', async () => {
  const table = await createItems('after_failure');
  await expect(java.read({ warehouse, table: 'db.absent' })).rejects.toThrow('does not exist');
  await expect(java.write(table, [[1]])).rejects.toThrow('does not fit');
  await expect(python.read({ warehouse, table: 'db.absent' })).rejects.toThrow('absent');
  await java.write(table, rows([1], 1));
  expect((await python.read(table)).rows).toEqual(rows([1], 1));
});

test('the demo table is indexed, stores plain vectors, and puts water birds near the grebe', async () => {
  const table = { warehouse: join(REPOSITORY, 'deploy', 'demo', 'warehouse'), table: 'demo.words' };
  const { files, segments } = await java.describe(table);
  expect(segments).toMatchObject(Array(2).fill({ type: 'ivf-rq', valid: true, header: { metric: 'cosine' } }));
  for (const { path } of files) {
    const chunk = (await java.describeParquet(join(table.warehouse, 'demo.db', 'words', path))).at(-1)!;
    expect([chunk.column, chunk.codec, ...Object.keys(chunk.pages)]).toEqual([
      'embedding.list.element',
      'UNCOMPRESSED',
      'PLAIN',
    ]);
  }
  const words = (await java.read(table)).rows;
  expect(new Set(words.map(([, word]) => word)).size).toBe(words.length);
  const grebe = words.find(([, word]) => word === 'grebe')![3] as number[];
  const near = await java.search(table, { column: 'embedding', vector: grebe, k: 5, select: ['word'] });
  expect(near.rows.flat()).toEqual(expect.arrayContaining(['grebe', 'loon']));
});
