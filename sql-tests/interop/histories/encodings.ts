/** Tables that vary how values are stored. */
import type { Json, Options } from '../protocol.ts';
import { type History, indexed, NEWEST_SNAPSHOT_ONLY, write } from './history.ts';
import { dense, itemColumns, items, range, vector, withNullsAndTies } from './sample-data.ts';

const PLAIN: Options = { 'parquet.enable.dictionary': 'false' };
const CHECK_SIZES_OFTEN: Options = { 'parquet.page.size.row.check.min': '1', 'parquet.page.size.row.check.max': '4' };
const SMALL_PAGES: Options = { ...CHECK_SIZES_OFTEN, 'parquet.page.row.count.limit': '7' };
const V2: Options = { 'parquet.writer.version': 'v2' };

const PAGE_VARIANTS: Readonly<Record<string, Options>> = {
  dictionary: {},
  dictionary_fallback: {
    ...CHECK_SIZES_OFTEN,
    'parquet.page.row.count.limit': '30',
    'parquet.dictionary.page.size': '400',
  },
  plain_zstd: PLAIN,
  plain_snappy: { ...PLAIN, 'file.compression': 'snappy' },
  plain_uncompressed: { ...PLAIN, 'file.compression': 'none' },
  small_pages: { ...PLAIN, ...SMALL_PAGES, 'file.compression': 'none' },
  v2_dictionary: { ...V2, 'parquet.page.row.count.limit': '30', ...CHECK_SIZES_OFTEN },
  v2_plain: { ...V2, ...PLAIN, ...SMALL_PAGES },
  row_groups: { ...PLAIN, ...SMALL_PAGES, 'parquet.block.size': '1500' },
  byte_stream_split: { ...PLAIN, 'parquet.enable.bytestreamsplit': 'true' },
};

export function vectorPages(): History {
  // A dictionary is kept only if it pays on the first page, so early rows draw on few values.
  const coarse = (n: number) => vector(8, n).map((element) => Math.round(element * 4) / 4 + 0);
  const rows = items((n, version) => (n % 100 < 30 && n % 9 !== 4 ? coarse(n) : withNullsAndTies(8)(n, version)));
  return {
    columns: [...itemColumns(8), { name: 'variant', type: 'STRING' }],
    primaryKey: ['variant', 'id'],
    partitionBy: ['variant'],
    options: { ...indexed('ivf-rq', 'l2'), ...NEWEST_SNAPSHOT_ONLY },
    steps: Object.entries(PAGE_VARIANTS).map(([variant, options], i) =>
      write(
        rows(range(100 * i, 100 * i + 80), 1).map((row) => [...row, variant]),
        options,
      ),
    ),
  };
}

export function notNullVectors(): History {
  const rows = (numbers: number[]) =>
    numbers.map((n) => [n, vector(8, n), vector(3, `${n}a`), withNullsAndTies(3)(n, 1)]);
  return {
    columns: [
      { name: 'id', type: 'INT' },
      { name: 'embedding', type: 'VECTOR<FLOAT NOT NULL, 8> NOT NULL' },
      { name: 'required_column', type: 'VECTOR<FLOAT, 3> NOT NULL' },
      { name: 'required_element', type: 'VECTOR<FLOAT NOT NULL, 3>' },
    ],
    primaryKey: ['id'],
    options: indexed('ivf-rq', 'l2'),
    steps: [write(rows(range(0, 150))), write(rows(range(150, 180)), { ...PLAIN, ...SMALL_PAGES })],
  };
}

/** A key table stores every column as optional, so only an append table has the lowest definition levels. */
export function notNullAppend(): History {
  const { columns, steps } = notNullVectors();
  return { columns, steps };
}

export function raggedArrays(): History {
  const embed = (n: number): Json => {
    if (n % 11 === 0) return null;
    const elements: Json[] = vector([4, 4, 0, 4, 1, 9, 4][n % 7]!, n);
    return n % 5 === 0 && elements.length > 0 ? elements.with(n % elements.length, null) : elements;
  };
  const rows = (numbers: number[]) => numbers.map((n) => [n, embed(n)]);
  return {
    columns: [
      { name: 'id', type: 'INT' },
      { name: 'embedding', type: 'ARRAY<FLOAT>' },
    ],
    steps: [write(rows(range(0, 80))), write(rows(range(80, 140)), { ...PLAIN, ...SMALL_PAGES })],
  };
}

export function appendPartitioned(): History {
  const partitions = [
    ['eu', '2024-02-29', 1],
    ['a/b #1 "x" [y]? *\\^{\'}', '1969-12-31', -7],
    [null, '2024-02-29', 1],
    [' ', '2024-02-29', 1],
    ['eu', null, null],
  ];
  const rows = (numbers: number[]) => numbers.map((n) => [n, dense(8)(n, 1), ...partitions[n % partitions.length]!]);
  return {
    columns: [
      { name: 'id', type: 'INT' },
      { name: 'embedding', type: 'ARRAY<FLOAT>' },
      { name: 'region', type: 'STRING' },
      { name: 'day', type: 'DATE' },
      { name: 'shard', type: 'INT' },
    ],
    partitionBy: ['region', 'day', 'shard'],
    steps: [write(rows(range(0, 100))), write(rows(range(100, 130, 5)))],
  };
}
