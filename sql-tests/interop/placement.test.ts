import { dirname } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { columnOf } from '../../core/columns/values.ts';
import { decodeBinaryRow } from '../../lake-reader/formats/binary-row.ts';
import { partitionPath } from '../../lake-reader/formats/partition-path.ts';
import { sqlTypeOf } from '../../lake-reader/formats/schema.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import { Warehouse } from '../../lake-reader/table/warehouse.ts';
import { Router } from '../../lake-writer/routing/router.ts';
import { scratchWarehouse } from '../cluster.testing.ts';
import { range, stringKey } from './histories/sample-data.ts';
import { JavaOracle } from './oracle.ts';
import type { Json, Options } from './protocol.ts';

const warehouse = scratchWarehouse();
let java: JavaOracle;
let tables = 0;
beforeAll(async () => {
  java = await JavaOracle.start();
});
afterAll(() => java.close());

/** Java writes a row `(k, id)` for each value. */
async function written(type: string, values: readonly Json[], definition: object) {
  const name = `t${tables++}`;
  const table = { warehouse, table: `db.${name}` };
  const columns = [
    { name: 'k', type },
    { name: 'id', type: 'INT' },
  ];
  await java.create(table, { columns, ...definition });
  await java.write(
    table,
    values.map((value, id) => [value, id]),
  );
  const state = await new Warehouse(new LocalStorage(warehouse)).table('db', name);
  return { table, state, type: sqlTypeOf(type)! };
}

const FLOATS = [0, 1, -1.5, 0.1, 0.001, 0.00012, 1234567, 1e7, 1.25e7, 'NaN', 'Infinity', '-Infinity', '-0.0'];
const TIMES = ['00:00:00', '12:30:00', '12:34:56'];
const FRACTIONS = [...TIMES, '12:34:56.500', '12:34:56.050', '12:34:56.789'];
const moments = (...fractions: string[]) =>
  ['2024-02-29 00:00:00', '2024-02-29 12:30:00', '1969-12-31 23:59:59', '2024-02-29 10:20:30'].flatMap((moment) =>
    fractions.map((fraction) => moment + fraction),
  );

const SAMPLES: [string, Json[]][] = [
  ['BOOLEAN', [true, false]],
  ['TINYINT', [-128, -1, 0, 127]],
  ['SMALLINT', [-32768, -1, 32767]],
  ['INT', [-(2 ** 31), -1, 0, 2 ** 31 - 1]],
  ['BIGINT', ['-9223372036854775808', '-1', '4294967296', '9223372036854775807']],
  ['FLOAT', FLOATS],
  ['DOUBLE', [...FLOATS, 1e300, 0.1 + 0.2]],
  ['DECIMAL(10, 2)', ['0.00', '-0.05', '100.00', '12345678.90']],
  [
    'DECIMAL(38, 10)',
    ['0', '0.0000000001', '0.0000000128', '-0.0000000128', '-1234567890123456789012345678.0123456789'],
  ],
  ['DATE', ['1970-01-01', '1969-12-31', '0001-01-01', '9999-12-31']],
  ['TIME(0)', TIMES],
  ['TIME(2)', FRACTIONS.slice(0, -1)],
  ['TIME(3)', FRACTIONS],
  ['TIMESTAMP(0)', [...moments(''), '0001-01-01 00:00:00']],
  ['TIMESTAMP(1)', moments('.0', '.5')],
  ['TIMESTAMP(3)', moments('.000', '.500', '.001')],
  ['TIMESTAMP(6)', moments('.000000', '.500000', '.000010')],
  ['TIMESTAMP(9)', moments('.000000000', '.000100000', '.000000001')],
  ['TIMESTAMP(6) WITH LOCAL TIME ZONE', moments('.000000', '.120000')],
  ['STRING', ['', ' ', '\u00a0', 'a b', 'a/b=c%', '<|>', 'seven..', 'eight...', ...range(0, 14).map(stringKey)]],
];

test.each(SAMPLES.flatMap(([type, values]) => [true, false].map((legacy) => [type, legacy, values] as const)))(
  'partitions by %s (legacy names: %s) are stored and named as Java does',
  async (stored, legacy, values) => {
    const options = { 'partition.legacy-name': String(legacy) };
    const { table, state, type } = await written(stored, [null, ...values], { partitionBy: ['k'], options });
    const folders = new Map((await java.describe(table)).files.map((file) => [file.name, dirname(file.path)]));
    const naming = { legacy, defaultName: '__DEFAULT_PARTITION__' };
    expect(state.buckets.length).toBe(values.length + 1);
    expect(
      state.buckets.map(
        ({ partition }) => `${partitionPath([{ name: 'k', type, stored }], partition, naming)}bucket-0`,
      ),
    ).toEqual(state.buckets.map(({ entries }) => folders.get(entries[0]!._FILE._FILE_NAME)));
    const k = columnOf(
      type,
      state.buckets.map(({ partition }) => partition[0]!),
    );
    const routed = new Router(state.schema).route({ rowCount: k.length, columns: new Map([['k', k]]) });
    expect(routed.map(({ ref }) => ref)).toEqual(state.buckets.map(({ ref }) => ref));
  },
);

test.each<[string, Json[], Options]>([
  ...SAMPLES.map(([type, values]): [string, Json[], Options] => [type, values, {}]),
  ['BYTES', ['', 'AA==', 'AAECAwQFBgc='], {}],
  ['INT', [-(2 ** 31), -1, 0, 2 ** 31 - 1], { 'bucket-function.type': 'mod' }],
  ['BIGINT', ['-9223372036854775808', '-1', '4294967296', '9223372036854775807'], { 'bucket-function.type': 'mod' }],
])("keys of type %s go to Java's buckets (case %#)", async (stored, values, options) => {
  const definition = { primaryKey: ['k'], options: { bucket: '997', ...options } };
  const { state, type } = await written(stored, values, definition);
  const router = new Router(state.schema);
  expect(state.buckets.length).toBeGreaterThan(1);
  for (const { ref, entries } of state.buckets) {
    const { _MIN_KEY, _MAX_KEY } = entries[0]!._FILE;
    const k = columnOf(
      type,
      [_MIN_KEY, _MAX_KEY].map((key) => decodeBinaryRow(key, [type])[0]!),
    );
    expect(router.route({ rowCount: 2, columns: new Map([['k', k]]) }).map((group) => group.ref)).toEqual([ref]);
  }
});
