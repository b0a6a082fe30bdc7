import { expect, test } from 'vitest';
import { AvroEncoder, decodeAvro } from './avro.ts';
import { fixtureFiles, fixtureRecords, MANIFEST_NAME, WRITTEN_FIXTURES } from './fixture-metadata.testing.ts';
import type { IndexEntry, ManifestEntry } from './manifest.ts';
import { INDEX_MANIFEST, MANIFEST, MANIFEST_LIST, ManifestEncoder, type ManifestFormat } from './manifest-schemas.ts';

function rewritten<T>(format: ManifestFormat<T>, records: readonly T[]) {
  const encoder = new ManifestEncoder(format);
  for (const record of records) encoder.add(record);
  return decodeAvro<T>(encoder.finish());
}

test.each([
  [/^manifest-list-/, MANIFEST_LIST],
  [MANIFEST_NAME, MANIFEST],
  [/^index-manifest-/, INDEX_MANIFEST],
] as [RegExp, ManifestFormat<object>][])("files named %s have Java's schema and lose nothing", (pattern, format) => {
  const files = WRITTEN_FIXTURES.flatMap((table) => fixtureFiles(table, 'manifest', pattern));
  expect(files.length).toBeGreaterThan(10);
  for (const { bytes } of files) {
    expect(bytes.includes(format.schema)).toBe(true);
    const records = decodeAvro<object>(bytes);
    const unversioned = records.map((record) => ({ ...record, _VERSION: undefined }));
    expect(rewritten(format, unversioned)).toEqual(records);
  }
});

const [entry] = fixtureRecords<ManifestEntry>('level0', MANIFEST_NAME) as [ManifestEntry];

test('fields that no fixture fills are kept', () => {
  const _FILE = {
    ...entry._FILE,
    _EXTRA_FILES: ['data-1.parquet.index'],
    _EMBEDDED_FILE_INDEX: Buffer.of(1, 2),
    _EXTERNAL_PATH: 's3://elsewhere/data-1.parquet',
    _FIRST_ROW_ID: 2n ** 60n + 1n,
    _WRITE_COLS: ['id'],
    _WRITE_COLS_SEQUENCES: [2n ** 60n + 3n],
  };
  expect(rewritten(MANIFEST, [{ ...entry, _FILE }])).toEqual([{ ...entry, _FILE }]);

  const foreign: IndexEntry = {
    ...fixtureRecords<IndexEntry>('level0', /^index-manifest-/)[0]!,
    _INDEX_TYPE: 'btree',
    _EXTERNAL_PATH: 's3://elsewhere/index-1',
    _GLOBAL_INDEX: {
      _ROW_RANGE_START: 5n,
      _ROW_RANGE_END: 2n ** 60n + 1n,
      _INDEX_FIELD_ID: 1,
      _EXTRA_FIELD_IDS: [2, 3],
      _INDEX_META: Buffer.of(9),
      _SOURCE_META: null,
    },
  };
  expect(rewritten(INDEX_MANIFEST, [foreign])).toEqual([foreign]);
});

test("an older writer's entry gains NULL trailing fields", () => {
  const schema = JSON.parse(MANIFEST.schema);
  const dropped = schema.fields.at(-1).type.fields.splice(13) as { name: string }[];
  const old = new AvroEncoder(JSON.stringify(schema));
  old.add(entry);
  const nulls = Object.fromEntries(dropped.map((field) => [field.name, null]));
  expect(rewritten(MANIFEST, decodeAvro(old.finish()))).toEqual([{ ...entry, _FILE: { ...entry._FILE, ...nulls } }]);
});

test("a newer writer's field is refused by name, unless it is NULL", () => {
  const withField = (_NOVELTY: unknown) => [{ ...entry, _FILE: { ...entry._FILE, _NOVELTY } }];
  expect(() => rewritten(MANIFEST, withField(1))).toThrow('the field _NOVELTY of a newer Paimon');
  expect(rewritten(MANIFEST, withField(null))).toEqual([entry]);
});
