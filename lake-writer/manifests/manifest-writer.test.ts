import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { DOUBLE } from '../../core/types.ts';
import { decodeAvro } from '../../lake-reader/formats/avro.ts';
import { encodeBinaryRow } from '../../lake-reader/formats/binary-row.ts';
import {
  fixtureFiles,
  fixtureRecords,
  fixtureSchema,
  MANIFEST_NAME,
  WRITTEN_FIXTURES,
} from '../../lake-reader/formats/fixture-metadata.testing.ts';
import type { IndexEntry, ManifestEntry, ManifestMeta } from '../../lake-reader/formats/manifest.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import { ManifestWriter } from './manifest-writer.ts';
import { summarize } from './summary.ts';

const root = mkdtempSync(join(tmpdir(), 'grebe-manifests-'));
const storage = new LocalStorage(root);
afterAll(() => rmSync(root, { recursive: true }));

const schema = fixtureSchema('level0');
const [entry] = fixtureRecords<ManifestEntry>('level0', MANIFEST_NAME) as [ManifestEntry];
const withFile = (file: Partial<ManifestEntry['_FILE']>) => ({ ...entry, _FILE: { ...entry._FILE, ...file } });

test.each(WRITTEN_FIXTURES)('the manifests of %s are summarized as Java did', (table) => {
  const metas = fixtureRecords<ManifestMeta>(table, /^manifest-list-/);
  expect(metas).not.toEqual([]);
  for (const meta of metas) {
    const { bytes } = fixtureFiles(table, 'manifest', new RegExp(`^${meta._FILE_NAME}$`))[0]!;
    expect({ ...meta, ...summarize(decodeAvro(bytes), fixtureSchema(table)) }).toEqual(meta);
  }
});

test('row ids are bounded only if every file has them, and a bucket count only if all share it', () => {
  const files = [withFile({ _FIRST_ROW_ID: 100n, _ROW_COUNT: 5n }), withFile({ _FIRST_ROW_ID: 7n, _ROW_COUNT: 1n })];
  expect(summarize(files, schema)).toMatchObject({ _MIN_ROW_ID: 7n, _MAX_ROW_ID: 104n, _TOTAL_BUCKETS: 2 });
  expect(summarize([...files, { ...entry, _TOTAL_BUCKETS: 4 }], schema)).toMatchObject({
    _MIN_ROW_ID: null,
    _MAX_ROW_ID: null,
    _TOTAL_BUCKETS: null,
  });
});

test("floating-point partitions are bounded in Java's order", () => {
  const byDouble = { ...schema, fields: [{ id: 0, name: 'p', type: 'DOUBLE' }], partitionKeys: ['p'] };
  const row = (value: number | null) => encodeBinaryRow([value], [DOUBLE]);
  const entries = [0, Number.NaN, null, -0, 1].map((value) => ({ ...entry, _PARTITION: row(value) }));
  expect(summarize(entries, byDouble)._PARTITION_STATS).toEqual({
    _MIN_VALUES: row(-0),
    _MAX_VALUES: row(Number.NaN),
    _NULL_COUNTS: [1n],
  });
});

test('entries roll over several manifests, in order, each with its own summary', async () => {
  const small = { ...schema, options: { 'manifest.target-file-size': '50 kb' } };
  const writer = new ManifestWriter(storage, 'rolled', small);
  const entries = Array.from({ length: 200 }, (_, _LEVEL) => withFile({ _LEVEL, _MIN_KEY: randomBytes(1000) }));
  const metas = await writer.writeEntries(entries);
  const files = await Promise.all(metas.map((meta) => storage.read(`rolled/manifest/${meta._FILE_NAME}`)));
  const parts = files.map((bytes) => decodeAvro<ManifestEntry>(bytes));
  expect(parts.length).toBeGreaterThan(2);
  expect(parts.flat()).toEqual(entries);
  expect(metas.map((meta) => [Number(meta._FILE_SIZE), meta._MIN_LEVEL])).toEqual(
    files.map((bytes, at) => [bytes.length, parts[at]![0]!._FILE._LEVEL]),
  );
  expect(await writer.writeEntries([])).toEqual([]);
});

test("lists and index manifests read back, and abort removes this writer's files alone", async () => {
  const other = await new ManifestWriter(storage, 'aborted', schema).writeList([]);
  const writer = new ManifestWriter(storage, 'aborted', schema);
  const metas = await writer.writeEntries([entry]);
  const list = await writer.writeList(metas);
  const stored = await storage.read(`aborted/manifest/${list.name}`);
  expect([stored.length, decodeAvro(stored)]).toEqual([list.size, [{ ...metas[0], _VERSION: 2 }]]);
  const indexEntries = fixtureRecords<IndexEntry>('level0', /^index-manifest-/);
  const index = await writer.writeIndex(indexEntries);
  expect(decodeAvro(await storage.read(`aborted/manifest/${index}`))).toEqual(indexEntries);

  await Promise.all([writer.writeList(metas), writer.abort()]);
  expect(await storage.list('aborted/manifest')).toEqual([other.name]);
});
