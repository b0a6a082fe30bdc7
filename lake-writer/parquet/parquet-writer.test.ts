import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { readColumnIndex } from 'hyparquet';
import { describe, expect, test } from 'vitest';
import { fixedColumn, listColumn } from '../../core/columns/column.ts';
import { sliceColumn } from '../../core/columns/select.ts';
import { valuesOf } from '../../core/columns/values.ts';
import { MiB } from '../../core/limits.ts';
import { emptyReadStats } from '../../core/read-stats.ts';
import { FLOAT, FLOAT_ARRAY } from '../../core/types.ts';
import { viewOf } from '../../lake-reader/formats/bytes.ts';
import { anyOptions, anyType, anyTypedValues, SCALAR_TYPES } from './arbitraries.testing.ts';
import { POINT_READS, scratchFiles, storedColumn } from './files.testing.ts';
import { ParquetWriter, parquetLayout } from './parquet-writer.ts';

const files = scratchFiles();
const stats = emptyReadStats();
const FLOATS = { type: 'ARRAY', element: 'FLOAT' };
const range = (count: number) => Array.from({ length: count }, (_, at) => at);

describe('what is written is read back', () => {
  const roundTrips = (types: Parameters<typeof anyTypedValues>[0], numRuns: number) =>
    fc.assert(
      fc.asyncProperty(
        anyTypedValues(types),
        anyOptions,
        fc.array(fc.nat()),
        async ({ type, values }, options, picks) => {
          const column = storedColumn(type, values);
          const rows = [...new Set(picks.map((pick) => pick % values.length))].sort((a, b) => a - b);
          const cuts = [0, ...rows, values.length];
          const batches = cuts.slice(1).map((end, at) => [sliceColumn(column, cuts[at]!, end)]);
          const { parquet } = await files.write([{ id: 0, name: 'c', type }], batches, options);
          const reader = parquet.column('c', column.type)!;
          const expected = valuesOf(column);
          const [start, end] = [rows[0] ?? 0, rows.at(-1) ?? 0];

          expect(parquet.rowCount).toBe(values.length);
          expect(valuesOf(await reader.read(0, values.length, stats))).toEqual(expected);
          expect(valuesOf(await reader.read(start, end, stats))).toEqual(expected.slice(start, end));
          expect(valuesOf(await reader.take(Int32Array.from(rows), stats))).toEqual(rows.map((row) => expected[row]));
        },
      ),
      { seed: 1, numRuns },
    );

  test.each(SCALAR_TYPES)('%s', (type) => roundTrips(fc.constantFrom(type, `${type} NOT NULL`), 12));
  test('nested types, with NULL at any depth', () => roundTrips(anyType(3), 300));

  test('what lies under a NULL row is left out', async () => {
    const floats = fixedColumn(FLOAT, Float32Array.of(9, 1, 2, 9, 9, 3));
    const column = listColumn(FLOAT_ARRAY, Int32Array.of(1, 3, 5, 6), floats, Uint8Array.of(0, 1, 0));
    const { parquet } = await files.write([{ id: 0, name: 'c', type: FLOATS }], [[column]]);
    const read = await parquet.column('c', FLOAT_ARRAY)!.read(0, 3, stats);
    expect(valuesOf(read)).toEqual([Float32Array.of(1, 2), null, Float32Array.of(3)]);
  });
});

describe('dictionaries', () => {
  test.each([
    ['repeated strings', 'STRING', (n: number) => `tenant ${n % 300}`, {}, 'PLAIN_DICTIONARY'],
    ['distinct numbers', 'BIGINT', (n: number) => BigInt(n), {}, 'PLAIN'],
    ['numbers that stop repeating', 'BIGINT', (n: number) => BigInt(Math.max(n, 60_000)), {}, 'PLAIN'],
    ['NULLs', 'INT', () => null, {}, 'PLAIN'],
    ['a column that opts out', 'INT', () => 1, { 'parquet.enable.dictionary#c': 'false' }, 'PLAIN'],
  ])('%s', async (_, type, valueOfRow, options, encoding) => {
    const values = range(200_000).map((row) => valueOfRow(row));
    const { chunks, reader } = await files.writeColumn(type, values, options);
    expect(chunks.map((chunk) => chunk.meta_data!.encodings[0])).toEqual([encoding]);
    expect(valuesOf(await reader.read(0, values.length, stats)).findIndex((value, row) => value !== values[row])).toBe(
      -1,
    );
  });
});

describe('statistics', () => {
  const long = (character: string) => character.repeat(100);
  test.each([
    ['INT', [3, null, -7], { min_value: -7, max_value: 3, null_count: 1n }],
    ['DOUBLE', [0], { min_value: -0, max_value: 0 }],
    ['DOUBLE', [-0], { min_value: -0, max_value: 0 }],
    ['FLOAT', [1, Number.NaN, 2], { min_value: undefined, max_value: undefined, null_count: 0n }],
    ['STRING', ['\u{1f986}', '\uffff', 'z'], { min_value: 'z', max_value: '\u{1f986}' }],
    ['STRING', [long('a'), long('é')], { min_value: 'a'.repeat(64), max_value: `${'é'.repeat(31)}ê` }],
    ['TIMESTAMP(9)', [1n, null], { min_value: undefined, max_value: undefined, null_count: 1n }],
  ])('%s %o', async (type, values, expected) => {
    const { chunks } = await files.writeColumn(type, values, { 'parquet.page.row.count.limit': '1' });
    expect(chunks[0]!.meta_data!.statistics).toMatchObject(expected);
    expect(chunks[0]!.column_index_offset !== undefined).toBe(expected.min_value !== undefined);
  });
});

test('the column index has the bounds and NULLs of each page', async () => {
  const values = [5n, -2n, null, null, null, 9n];
  const { file, footer, chunks } = await files.writeColumn('BIGINT', values, { 'parquet.page.row.count.limit': '2' });
  const reader = { view: viewOf(readFileSync(file)), offset: Number(chunks[0]!.column_index_offset) };
  expect(readColumnIndex(reader, footer.schema[1]!)).toMatchObject({
    null_pages: [false, true, false],
    min_values: [-2n, expect.anything(), 9n],
    max_values: [5n, expect.anything(), 9n],
    null_counts: [0n, 2n, 1n],
  });
});

describe('vectors', () => {
  const vectors = (rows: number, dimension: number) =>
    listColumn(
      FLOAT_ARRAY,
      Int32Array.from(range(rows + 1), (row) => row * dimension),
      fixedColumn(FLOAT, new Float32Array(rows * dimension)),
    );
  const fields = [{ id: 0, name: 'c', type: FLOATS }];

  test('floats reach the output uncopied, in pages of at most 1 MiB, and a large batch is not held back', async () => {
    const column = vectors(3000, 768);
    const shared: number[] = [];
    const output = {
      size: 0,
      async write(...chunks: Uint8Array[]) {
        for (const chunk of chunks) {
          this.size += chunk.length;
          if (chunk.buffer === column.children[0]!.values.buffer) shared.push(chunk.length);
        }
      },
      close: async () => {},
      abort: async () => {},
    };
    const writer = new ParquetWriter(output, parquetLayout(fields, { ...POINT_READS, 'file.block-size': '4 mb' }));
    await writer.write([column]);
    expect(shared.reduce((sum, bytes) => sum + bytes)).toBe(3000 * 768 * 4);
    expect(Math.max(...shared)).toBeLessThanOrEqual(MiB);
  });

  test('batches of one row share a page', async () => {
    const { footer } = await files.write(fields, Array(100).fill([vectors(1, 64)]), POINT_READS);
    expect(footer.row_groups[0]!.columns[0]!.meta_data!.encoding_stats).toMatchObject([{ count: 1 }]);
  });

  test.each([
    [{}, 'ZSTD'],
    [{ 'file.compression': 'snappy' }, 'SNAPPY'],
    [{ 'file.compression': 'snappy', 'parquet.compression': 'GZIP' }, 'GZIP'],
    [{ 'parquet.compression': 'gzip', ...POINT_READS }, 'UNCOMPRESSED'],
  ])('under %o the codec is %s', async (options, codec) => {
    const { chunks } = await files.writeColumn(FLOATS, [[1, 2]], options);
    expect(chunks[0]!.meta_data!.codec).toBe(codec);
  });
});

test.each([
  ['INT', { 'file.compression': 'lzo' }, /'file.compression' = 'lzo'.*Set it to zstd/],
  ['INT', { 'parquet.page.size': 'big' }, /'parquet.page.size' = 'big' is not a size/],
  ['VARIANT', {}, /Column c has the type VARIANT/],
])('%s under %o is refused by name', (type, options, message) => {
  expect(() => parquetLayout([{ id: 0, name: 'c', type }], options)).toThrow(message);
});
