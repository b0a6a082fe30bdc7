/** Tables that vary their columns. */
import type { Json } from '../protocol.ts';
import { type History, indexed, write } from './history.ts';
import { itemColumns, range, vector } from './sample-data.ts';

/** Name, type, then values in the form that a read gives them back. A column is NULL past its last value. */
const TYPED_VALUES: readonly (readonly [string, string, ...Json[]])[] = [
  ['c_boolean', 'BOOLEAN', true, false],
  ['c_tinyint', 'TINYINT', 1, -128, 127],
  ['c_smallint', 'SMALLINT', 1, -32768, 32767],
  ['c_int', 'INT', 1, -2147483648, 2147483647],
  ['c_bigint', 'BIGINT', '1', '-9223372036854775808', '9223372036854775807', '9007199254740993', '-9007199254740993'],
  ['c_float', 'FLOAT', 0.1, -3.4028235e38, 1e-45, 'NaN', 'Infinity', '-Infinity'],
  ['c_double', 'DOUBLE', 0.1, -1.7976931348623157e308, 5e-324, 'NaN', 'Infinity', '-Infinity'],
  ['c_decimal_9', 'DECIMAL(9, 2)', '1.50', '-9999999.99', '9999999.99', '-0.01', '0.00'],
  ['c_decimal_18', 'DECIMAL(18, 0)', '1', '-999999999999999999', '999999999999999999'],
  ['c_decimal_20', 'DECIMAL(20, 4)', '1.0001', '-9999999999999999.9999', '9999999999999999.9999', '-0.0128'],
  ['c_decimal_38', 'DECIMAL(38, 10)', '0.0000000001', `-${'9'.repeat(28)}.9999999999`, `${'9'.repeat(28)}.9999999999`],
  ['c_char', 'CHAR(3)', 'abc', 'a'],
  ['c_varchar', 'VARCHAR(10)', 'grebe', ''],
  [
    'c_string',
    'STRING',
    'plain',
    '',
    'é\u{1f986} "q" \\ \n\t',
    'zzzz, longer than the sixteen characters of a statistic',
  ],
  ['c_binary', 'BINARY(2)', 'AAE=', '//8='],
  ['c_bytes', 'BYTES', 'Z3JlYmU=', '', 'AP+A/gABAgMEBQ=='],
  ['c_date', 'DATE', '2024-02-29', '0001-01-01', '9999-12-31', '1969-12-31'],
  ['c_time', 'TIME(3)', '12:34:56.789', '00:00:00', '23:59:59.999', '01:02:03.040'],
  ['c_timestamp_0', 'TIMESTAMP(0)', '2024-02-29 12:34:56', '0001-01-01 00:00:00', '9999-12-31 23:59:59'],
  ['c_timestamp_3', 'TIMESTAMP(3)', '2024-02-29 12:34:56.789', '1969-12-31 23:59:59.999', '9999-12-31 23:59:59.000'],
  [
    'c_timestamp_6',
    'TIMESTAMP(6)',
    '2024-02-29 12:34:56.789012',
    '1969-12-31 23:59:59.999999',
    '9999-12-31 23:59:59.999999',
  ],
  [
    'c_timestamp_9',
    'TIMESTAMP(9)',
    '2024-02-29 12:34:56.789012345',
    '1969-12-31 23:59:59.999999999',
    '2262-01-01 00:00:00.000000001',
  ],
  ['c_zoned_3', 'TIMESTAMP(3) WITH LOCAL TIME ZONE', '2024-02-29 12:34:56.789', '1969-12-31 23:59:59.999'],
  ['c_zoned_6', 'TIMESTAMP(6) WITH LOCAL TIME ZONE', '2024-02-29 12:34:56.789012', '1969-12-31 23:59:59.999999'],
  ['c_zoned_9', 'TIMESTAMP(9) WITH LOCAL TIME ZONE', '2024-02-29 12:34:56.789012345'],
  ['c_vector', 'VECTOR<FLOAT, 3>', [1, 2.5, -0.1], [0, 0, 0]],
  ['c_vector_double', 'VECTOR<DOUBLE, 2>', [0.1, -1e300]],
  ['c_floats', 'ARRAY<FLOAT>', [1, 2.5], [], [null, 1], ['NaN', 'Infinity']],
  ['c_strings', 'ARRAY<STRING>', ['a', '', null], []],
  ['c_matrix', 'ARRAY<ARRAY<BIGINT>>', [['1', '9007199254740993'], [], null, [null]], []],
  ['c_map', 'MAP<STRING, INT>', { a: 1, b: null }, {}],
  ['c_map_of_arrays', 'MAP<INT, ARRAY<DATE>>', { 1: ['2024-02-29', null], 2: [], 3: null }],
  ['c_row', 'ROW<a INT, b STRING>', { a: 1, b: 'x' }, { a: null, b: null }],
  [
    'c_nested',
    'ARRAY<ROW<price DECIMAL(20, 2), at TIMESTAMP(9), tags MAP<STRING, ROW<n SMALLINT>>>>',
    [
      { price: '-1.25', at: '2024-02-29 12:34:56.789012345', tags: { k: { n: 7 }, none: null } },
      null,
      { price: null, at: null, tags: {} },
    ],
    [],
  ],
];

export function allTypes(): History {
  const rows = (ids: number[]) =>
    ids.map((id) => [id, ...TYPED_VALUES.map(([, , ...values]) => values[id % 7] ?? null)]);
  return {
    columns: [{ name: 'id', type: 'INT NOT NULL' }, ...TYPED_VALUES.map(([name, type]) => ({ name, type }))],
    // The same seven rows twice: version 2 pages bring other encodings for integers, strings and booleans.
    steps: [write(rows(range(0, 7))), write(rows(range(7, 14)), { 'parquet.writer.version': 'v2' })],
  };
}

export function evolved(): History {
  return {
    columns: [
      { name: 'id', type: 'INT' },
      { name: 'note', type: 'STRING' },
      { name: 'title', type: 'STRING' },
      { name: 'visits', type: 'INT' },
      { name: 'weight', type: 'FLOAT' },
      { name: 'price', type: 'DECIMAL(6, 2)' },
      { name: 'embedding', type: 'VECTOR<FLOAT, 8>' },
    ],
    primaryKey: ['id'],
    options: indexed('ivf-rq', 'l2'),
    steps: [
      write(range(0, 100).map((n) => [n, `dropped ${n}`, `first ${n}`, n - 50, n / 10, `${n}.25`, vector(8, n)])),
      { kind: 'tag', name: 'before_changes' },
      {
        kind: 'alter',
        changes: [
          { kind: 'dropColumn', name: 'note' },
          { kind: 'renameColumn', name: 'title', to: 'name' },
          { kind: 'changeType', name: 'visits', type: 'BIGINT' },
          { kind: 'changeType', name: 'weight', type: 'DOUBLE' },
          { kind: 'changeType', name: 'price', type: 'DECIMAL(20, 4)' },
        ],
      },
      // The dropped column's name returns with a new field id, and must not find the old values.
      { kind: 'alter', changes: [{ kind: 'addColumn', name: 'note', type: 'STRING' }] },
      write(range(90, 110).map((n) => [n, `second ${n}`, 2 ** 40 + n, n / 10, `${n}.0625`, vector(8, -n), `new ${n}`])),
      // No snapshot knows of this column.
      { kind: 'alter', changes: [{ kind: 'addColumn', name: 'rating', type: 'INT' }] },
    ],
  };
}

export function neverWritten(): History {
  return { columns: itemColumns(8), primaryKey: ['id'], options: indexed('ivf-rq', 'l2'), steps: [] };
}
