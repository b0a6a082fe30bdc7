import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as T from '../../core/types.ts';
import { decodeBinaryRow, encodeBinaryRow } from './binary-row.ts';
import {
  acceptedCuts,
  fixtureRecords,
  fixtureSchema,
  MANIFEST_NAME,
  WRITTEN_FIXTURES,
} from './fixture-metadata.testing.ts';
import type { ManifestEntry } from './manifest.ts';
import { fieldsNamed, keyFields, type StoredField, sqlTypeOf } from './schema.ts';

const decimal = (precision: number): T.SqlType => ({ kind: 'decimal', precision, scale: 2 });
const timestamp = (precision: number): T.SqlType => ({ kind: 'timestamp', precision, zoned: false });
const within = (limit: bigint) => fc.bigInt({ min: -limit, max: limit });

const VALUES: [T.SqlType, fc.Arbitrary<T.Value>][] = [
  [T.BOOLEAN, fc.boolean()],
  [T.TINYINT, fc.integer({ min: -128, max: 127 })],
  [T.SMALLINT, fc.integer({ min: -32768, max: 32767 })],
  [T.INT, fc.integer()],
  [T.DATE, fc.integer()],
  [T.TIME, fc.nat(86_399_999)],
  [T.BIGINT, within(2n ** 63n - 1n)],
  [T.FLOAT, fc.float()],
  [T.DOUBLE, fc.double()],
  [T.STRING, fc.string({ unit: 'binary' })],
  [T.BYTES, fc.uint8Array({ maxLength: 20 })],
  [decimal(18), within(10n ** 18n - 1n)],
  [decimal(38), fc.oneof(within(10n ** 38n - 1n), within(300n))],
  [timestamp(3), within(10n ** 14n).map((millis) => millis * 1000n)],
  [timestamp(6), within(10n ** 17n)],
  [timestamp(9), within(2n ** 63n - 1n)],
];

test('rows of any types and width come back as they were', () => {
  const field = fc.oneof(
    ...VALUES.map(([type, value]) => fc.record({ type: fc.constant(type), value: fc.option(value) })),
  );
  fc.assert(
    fc.property(fc.array(field, { maxLength: 130, size: 'max' }), (fields) => {
      const [values, types] = [fields.map((each) => each.value), fields.map((each) => each.type)];
      expect(decodeBinaryRow(encodeBinaryRow(values, types), types)).toEqual(values);
    }),
  );
});

test.each(WRITTEN_FIXTURES)("the partitions, keys and bounds of %s are written as Java's bytes", (table) => {
  const entries = fixtureRecords<ManifestEntry>(table, MANIFEST_NAME);
  expect(entries).not.toEqual([]);
  for (const { _PARTITION, _FILE: file } of entries) {
    const schema = fixtureSchema(table, file._SCHEMA_ID);
    const bounded = file._VALUE_STATS_COLS ? fieldsNamed(schema, file._VALUE_STATS_COLS) : schema.fields;
    const rows: [Buffer, readonly StoredField[]][] = [
      [_PARTITION, fieldsNamed(schema, schema.partitionKeys)],
      [file._MIN_KEY, keyFields(schema)],
      [file._MAX_KEY, keyFields(schema)],
      [file._VALUE_STATS._MIN_VALUES, bounded],
      [file._VALUE_STATS._MAX_VALUES, bounded],
    ];
    for (const [stored, fields] of rows) {
      const types = fields.map((each) => sqlTypeOf(each.type)!);
      expect(encodeBinaryRow(decodeBinaryRow(stored, types), types).toString('hex')).toBe(stored.toString('hex'));
    }
  }
});

test('a cut row is an error', () => {
  const types = [T.INT, T.STRING];
  const row = encodeBinaryRow([1, 'sixteen letters!'], types);
  expect(acceptedCuts(row, (cut) => decodeBinaryRow(cut, types))).toEqual([]);
  expect(() => decodeBinaryRow(row, [T.INT])).toThrow('2 fields where 1 are expected');
});

test('a nested column can only be NULL', () => {
  expect(decodeBinaryRow(encodeBinaryRow([null], [T.FLOAT_ARRAY]), [T.FLOAT_ARRAY])).toEqual([null]);
  expect(() => encodeBinaryRow([Float32Array.of(1)], [T.FLOAT_ARRAY])).toThrow('ARRAY<FLOAT> is not supported');
});
