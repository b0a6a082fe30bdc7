import {
  DuckDBBlobValue,
  DuckDBDateValue,
  DuckDBDecimalValue,
  DuckDBInstance,
  DuckDBListValue,
  DuckDBMapValue,
  DuckDBStructValue,
  DuckDBTimestampTZValue,
  DuckDBTimestampValue,
  DuckDBTimeTZValue,
  DuckDBTimeValue,
  type DuckDBValue,
} from '@duckdb/node-api';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { childTypes } from '../../core/columns/column.ts';
import type { SqlType, Value } from '../../core/types.ts';
import { sqlTypeOf } from '../../lake-reader/formats/schema.ts';
import { anyOptions, anyType, anyTypedValues, SCALAR_TYPES } from './arbitraries.testing.ts';
import { scratchFiles } from './files.testing.ts';

const files = scratchFiles();
const database = await DuckDBInstance.create(':memory:', { threads: '1' });
const duckdb = await database.connect();
afterAll(() => {
  duckdb.closeSync();
  database.closeSync();
});

function fromDuckDb(value: DuckDBValue): Value {
  if (value instanceof DuckDBListValue) return value.items.map(fromDuckDb);
  if (value instanceof DuckDBMapValue) return value.entries.map((entry) => [entry.key, entry.value].map(fromDuckDb));
  if (value instanceof DuckDBStructValue) return Object.values(value.entries).map(fromDuckDb);
  if (value instanceof DuckDBBlobValue) return new Uint8Array(value.bytes);
  if (value instanceof DuckDBDecimalValue) return value.value;
  if (value instanceof DuckDBDateValue) return value.days;
  if (value instanceof DuckDBTimeValue || value instanceof DuckDBTimeTZValue) return Number(value.micros / 1000n);
  if (value instanceof DuckDBTimestampValue || value instanceof DuckDBTimestampTZValue) return value.micros;
  return value as Value;
}

/** DuckDB reads INT96 to the microsecond. */
function inMicroseconds(type: SqlType, value: Value): Value {
  if (typeof value === 'bigint' && type.kind === 'timestamp' && type.precision > 6) {
    return (value - (((value % 1000n) + 1000n) % 1000n)) / 1000n;
  }
  const children = childTypes(type);
  return Array.isArray(value) ? value.map((item, at) => inMicroseconds(children[at] ?? children[0]!, item)) : value;
}

test('DuckDB reads the same values, of any type', () =>
  fc.assert(
    fc.asyncProperty(anyTypedValues(anyType(2)), anyOptions, async ({ type, values }, options) => {
      const { file } = await files.writeColumn(type, values, options);
      const rows = (await duckdb.runAndReadAll(`SELECT c FROM '${file}'`)).getRows();
      expect(rows.map(([value]) => fromDuckDb(value!))).toEqual(
        values.map((value) => inMicroseconds(sqlTypeOf(type)!, value)),
      );
    }),
    { seed: 2, numRuns: 200 },
  ));

test.each(SCALAR_TYPES)('DuckDB loses no row of %s when it prunes by our statistics', (scalar) =>
  fc.assert(
    fc.asyncProperty(anyTypedValues(fc.constant(scalar)), fc.nat(), async ({ type, values }, pick) => {
      const { file } = await files.writeColumn(type, values, { 'parquet.block.size': '100' });
      await duckdb.run(`CREATE OR REPLACE TABLE copied AS FROM '${file}'`);
      await duckdb.run(`SET VARIABLE wanted = (SELECT c FROM copied LIMIT 1 OFFSET ${pick % values.length})`);
      const counts = async (source: string) => {
        const tests = ['=', '<', '>'].map((operator) => `c ${operator} getvariable('wanted')`);
        const each = [...tests, 'c IS NULL'].map((condition) => `(SELECT count(*) FROM ${source} WHERE ${condition})`);
        return (await duckdb.runAndReadAll(`SELECT ${each}`)).getRows();
      };
      expect(await counts(`'${file}'`)).toEqual(await counts('copied'));
    }),
    { seed: 3, numRuns: 6 },
  ),
);
