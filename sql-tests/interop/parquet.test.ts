import { randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parquetMetadata } from 'hyparquet';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { MiB } from '../../core/limits.ts';
import { emptyReadStats } from '../../core/read-stats.ts';
import { ReadCache } from '../../lake-reader/cache.ts';
import { decodeBinaryRow } from '../../lake-reader/formats/binary-row.ts';
import type { DataFileMeta, ManifestEntry } from '../../lake-reader/formats/manifest.ts';
import { decodeSchema, sqlTypeOf } from '../../lake-reader/formats/schema.ts';
import { decodeSnapshot, encodeSnapshot } from '../../lake-reader/formats/snapshot.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import { bucketDirectories, numberedPath, partitionFields, tablePath } from '../../lake-reader/table/layout.ts';
import { Manifests } from '../../lake-reader/table/manifests.ts';
import { DataFileWriter } from '../../lake-writer/data-file/data-file-writer.ts';
import { fileFields } from '../../lake-writer/data-file/file-fields.ts';
import { ManifestWriter } from '../../lake-writer/manifests/manifest-writer.ts';
import { openParquet } from '../../lake-writer/parquet/files.testing.ts';
import { FIXTURE_DATABASE, FIXTURE_NAMES, FIXTURE_WAREHOUSE, loadExpected } from '../fixtures/fixtures.ts';
import { fixtureRef } from './expectations.ts';
import { range } from './histories/sample-data.ts';
import { JavaOracle, PythonOracle } from './oracle.ts';
import type { Condition, Options } from './protocol.ts';

// In a copy of the fixtures, Grebe writes each live data file again from its rows. Java's file is the expectation.

const warehouse = mkdtempSync(join(tmpdir(), 'grebe-parquet-'));
const storage = new LocalStorage(warehouse);
const SMALL_PAGES = { 'parquet.page.row.count.limit': '5', 'parquet.block.size': '4000' };
let java: JavaOracle;
let python: PythonOracle;

beforeAll(async () => {
  cpSync(FIXTURE_WAREHOUSE, warehouse, { recursive: true });
  [java, python] = await Promise.all([JavaOracle.start(), PythonOracle.start()]);
});
afterAll(async () => {
  await Promise.all([java.close(), python.close()]);
  rmSync(warehouse, { recursive: true });
});

const copyOf = (name: string) => ({ warehouse, table: `${FIXTURE_DATABASE}.${name}` });
const readSchema = async (table: string, id: number | bigint) =>
  decodeSchema(await storage.read(numberedPath(table, 'schema', id)));

/** Our file takes the name of Java's, by which indexes and deletion vectors know it. */
async function rewriteFile(table: string, entry: ManifestEntry) {
  const theirs = entry._FILE;
  const schema = await readSchema(table, theirs._SCHEMA_ID);
  const partition = decodeBinaryRow(
    entry._PARTITION,
    partitionFields(schema).map((field) => field.type),
  );
  const directory = bucketDirectories(table, schema, partition, entry._BUCKET).data;
  const path = `${directory}/${theirs._FILE_NAME}`;
  const parquet = await openParquet(storage, path, Number(theirs._FILE_SIZE));
  const columns = new Map();
  for (const { source, type } of fileFields(schema)) {
    columns.set(source, await parquet.column(source, sqlTypeOf(type)!)!.read(0, parquet.rowCount, emptyReadStats()));
  }
  const writer = new DataFileWriter(
    storage,
    { ...schema, options: { ...schema.options, ...SMALL_PAGES } },
    {
      directory,
      level: theirs._LEVEL,
      source: theirs._FILE_SOURCE as 0 | 1,
      firstSequenceNumber: theirs._MIN_SEQUENCE_NUMBER,
    },
  );
  await writer.write({ rowCount: parquet.rowCount, columns });
  const [ours] = await writer.close();
  const theirSchema = schemaOf(join(warehouse, path));
  renameSync(join(warehouse, directory, ours!._FILE_NAME), join(warehouse, path));
  return { path, theirs, theirSchema, entry: { ...entry, _FILE: { ...ours!, _FILE_NAME: theirs._FILE_NAME } } };
}

async function rewriteTable(name: string) {
  const table = tablePath(FIXTURE_DATABASE, name);
  const snapshotPath = numberedPath(table, 'snapshot', (await java.describe(copyOf(name))).snapshot!);
  const snapshot = decodeSnapshot(await storage.read(snapshotPath));
  const entries = await new Manifests(storage, new ReadCache(MiB), table).liveFiles(snapshot);
  const files = await Promise.all(entries.map((entry) => rewriteFile(table, entry)));
  const manifests = new ManifestWriter(storage, table, await readSchema(table, snapshot.schemaId));
  const base = await manifests.writeList([]);
  const delta = await manifests.writeList(await manifests.writeEntries(files.map((file) => file.entry)));
  const lists = {
    baseManifestList: base.name,
    baseManifestListSize: base.size,
    deltaManifestList: delta.name,
    deltaManifestListSize: delta.size,
  };
  writeFileSync(join(warehouse, snapshotPath), encodeSnapshot({ ...snapshot, ...lists }));
  return files;
}

/** Without the newer of the two annotations of TINYINT and SMALLINT, which Grebe leaves out. */
function schemaOf(file: string) {
  const { schema } = parquetMetadata(new Uint8Array(readFileSync(file)).buffer);
  return schema.map((element) =>
    element.logical_type?.type === 'INTEGER' ? { ...element, logical_type: undefined } : element,
  );
}

const describing = ({ _FILE_SIZE, _CREATION_TIME, ...rest }: DataFileMeta) =>
  Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== null));

type Rewritten = Awaited<ReturnType<typeof rewriteTable>>;

function expectAsJava(files: Rewritten) {
  expect(files.length).toBeGreaterThan(0);
  for (const { path, theirs, theirSchema, entry } of files) {
    expect(schemaOf(join(warehouse, path))).toEqual(theirSchema);
    expect(describing(entry._FILE)).toEqual(describing(theirs));
  }
}

describe.each(FIXTURE_NAMES.filter((name) => name !== 'never_written'))('%s', (name) => {
  const [original, copy] = [fixtureRef(name, FIXTURE_WAREHOUSE), copyOf(name)];
  let files: Rewritten;
  beforeAll(async () => {
    files = await rewriteTable(name);
  });

  test("our files have Java's schema, keys and statistics", () => expectAsJava(files));

  test('Java reads the same rows from them', async () => {
    expect(await java.read(copy)).toEqual(await java.read(original));
  });

  if (['all_types', 'typed_keys', 'not_null_vectors', 'ragged_arrays'].includes(name)) {
    test('so does pypaimon', async () => {
      expect(await python.read(copy)).toEqual(await python.read(original));
    });
  }

  if (name === 'rq_l2') {
    test.each<Condition['op']>(['=', '<', '>='])(
      'Java finds the same rows when it skips pages by id %s',
      async (op) => {
        const filter = [{ column: 'id', op, value: 57 } as Condition];
        const search = {
          column: 'embedding',
          vector: loadExpected(name).searches[0]!.vector,
          k: 500,
          mode: 'full',
          filter,
        } as const;
        const { rows } = await java.search(copy, search);
        expect(rows.length).toBeGreaterThan(0);
        expect(rows).toEqual((await java.search(original, search)).rows);
      },
    );
  }
});

test.each<Options>([
  {},
  { 'data-file.thin-mode': 'true', 'metadata.stats-mode': 'counts', 'file.compression': 'snappy' },
  { 'metadata.stats-dense-store': 'false', 'metadata.stats-keep-first-n-columns': '3', 'file.compression': 'gzip' },
  { 'metadata.stats-mode': 'full', 'fields.at.stats-mode': 'none', 'file.compression': 'none' },
])('NOT NULL columns, dictionaries and long keys are as in Java, which compacts them, under %o', async (options) => {
  const name = `changes_${randomUUID().slice(0, 8)}`;
  const table = copyOf(name);
  const columns = Object.entries({
    id: 'STRING',
    day: 'INT',
    zero: 'DOUBLE NOT NULL',
    price: 'DECIMAL(30, 2) NOT NULL',
    at: 'TIMESTAMP(9)',
    text: 'STRING NOT NULL',
    point: 'ROW<x INT NOT NULL, y ARRAY<INT NOT NULL> NOT NULL> NOT NULL',
  }).map(([name, type]) => ({ name, type }));
  const row = (n: number) => [
    `${'k'.repeat(130)}${n}`,
    1,
    0,
    '-1.25',
    '1969-12-31 23:59:59.999999999',
    `${'\u{1f986}'.repeat(20)}${n % 2}`,
    { x: n, y: [n] },
  ];
  await java.create(table, {
    columns,
    primaryKey: ['id', 'day'],
    partitionBy: ['day'],
    options: { bucket: '1', ...options },
  });
  await java.write(table, range(0, 100).map(row));
  await java.write(table, [row(100), { kind: '-D', row: row(7).map((value, at) => (at < 2 ? value : null)) }]);
  const before = await java.read(table);

  expectAsJava(await rewriteTable(name));
  expect(await java.read(table)).toEqual(before);
  await java.compact(table, 'full');
  expect(await java.read(table)).toEqual(before);
});
