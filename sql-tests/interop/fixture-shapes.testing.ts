/** What each fixture is there to exercise, as assertions on Java's own account of the table. */
import { expect } from 'vitest';
import type { FixtureName } from '../fixtures/fixtures.ts';
import type { ColumnChunk, DataFile, Row, TableDescription } from './protocol.ts';

export type Observed = TableDescription &
  Readonly<{ rows: readonly Row[]; chunks(file: DataFile): Promise<ColumnChunk[]> }>;

const distinct = <T>(values: readonly T[]): T[] => [...new Set(values)].sort();
const filesAt = (table: Observed, level: number) => table.files.filter((file) => file.level === level);
const partitions = (table: Observed) => distinct(table.files.map((file) => JSON.stringify(file.partition)));
const runOf = ({ partition, bucket, level }: Pick<DataFile, 'partition' | 'bucket' | 'level'>) =>
  JSON.stringify([partition, bucket, level]);

function vectors({ columns, rows }: Observed): (readonly (number | null)[] | null)[] {
  const column = columns.findIndex(({ name }) => name === 'embedding');
  return rows.map((row) => row[column] as number[] | null);
}

function expectIndexed(table: Observed, type: string, metric: string, bits: number): void {
  const compacted = table.files.filter((file) => file.level > 0);
  expect(compacted).not.toEqual([]);
  expect(table.segments.map(runOf).sort()).toEqual(distinct(compacted.map(runOf)));
  for (const segment of table.segments) expect(segment).toMatchObject({ type, valid: true, header: { metric, bits } });
}

function expectLevels(table: Observed, levels: number[]): void {
  expect(distinct(table.files.map((file) => file.level))).toEqual(levels);
}

function expectDeletionVectors(table: Observed, bits: 32 | 64): void {
  expect(distinct(table.files.filter((file) => file.deleted > 0).map((file) => file.deletionVectorBits))).toEqual([
    bits,
  ]);
}

function expectNullsAndTies(table: Observed): void {
  const present = vectors(table).filter((vector) => vector !== null);
  expect(present.length).toBeLessThan(table.rows.length);
  expect(distinct(present.map(String)).length).toBeLessThan(present.length);
}

function expectZeroVectors(table: Observed): void {
  expect(vectors(table).some((vector) => vector?.every((element) => element === 0))).toBe(true);
}

function expectPendingDeletes(table: Observed): void {
  expect(filesAt(table, 0).length).toBeGreaterThan(1);
  expect(filesAt(table, 0).some((file) => file.retractions > 0)).toBe(true);
}

async function expectDefinitionLevels(table: Observed, levels: number[]): Promise<void> {
  expect(table.files).toHaveLength(2);
  for (const file of table.files) {
    const lists = (await table.chunks(file)).filter(({ column }) => column.endsWith('.element'));
    expect(lists.map((chunk) => chunk.maxDefinitionLevel)).toEqual(levels);
  }
}

async function expectPageVariants(table: Observed): Promise<void> {
  const found: Record<string, string[]> = {};
  for (const file of table.files) {
    const chunks = (await table.chunks(file)).filter(({ column }) => column.startsWith('embedding.'));
    found[String(file.partition[0])] = chunks.map(
      ({ codec, v2Pages, pages }) => `${codec} v${v2Pages ? 2 : 1} ${Object.entries(pages).flat().join(' ')}`,
    );
  }
  expect(found).toEqual({
    dictionary: ['ZSTD v1 PLAIN_DICTIONARY 1'],
    dictionary_fallback: ['ZSTD v1 PLAIN 2 PLAIN_DICTIONARY 1'],
    plain_zstd: ['ZSTD v1 PLAIN 1'],
    plain_snappy: ['SNAPPY v1 PLAIN 1'],
    plain_uncompressed: ['UNCOMPRESSED v1 PLAIN 1'],
    small_pages: ['UNCOMPRESSED v1 PLAIN 12'],
    v2_dictionary: ['ZSTD v2 RLE_DICTIONARY 3'],
    v2_plain: ['ZSTD v2 PLAIN 12'],
    row_groups: Array(6).fill(expect.stringMatching(/^ZSTD v1 PLAIN \d$/)),
    byte_stream_split: ['ZSTD v1 BYTE_STREAM_SPLIT 1'],
  });
}

export const SHAPES: Readonly<Record<FixtureName, (table: Observed) => void | Promise<void>>> = {
  rq_l2(table) {
    expectIndexed(table, 'ivf-rq', 'l2', 4);
    expectLevels(table, [3, 4, 5]);
    expect(distinct(table.files.map((file) => file.bucket))).toEqual([0, 1]);
    expectDeletionVectors(table, 32);
    expectNullsAndTies(table);
  },
  rq_inner_product(table) {
    expectIndexed(table, 'ivf-rq', 'inner_product', 1);
    expectLevels(table, [4, 5]);
    expectDeletionVectors(table, 64);
    expect(table.segments.some(({ header }) => header!.nlist > header!.vectors)).toBe(true);
  },
  rq_cosine(table) {
    expectIndexed(table, 'ivf-rq', 'cosine', 8);
    expectLevels(table, [4, 5]);
    expectZeroVectors(table);
  },
  flat_l2(table) {
    expectIndexed(table, 'ivf-flat', 'l2', 0);
    const { sources } = table.segments.find((segment) => segment.level === 5)!;
    expect(sources.map(({ name }) => Number(/-(\d+)\./.exec(name)![1]))).toEqual([
      0, 1, 10, 11, 2, 3, 4, 5, 6, 7, 8, 9,
    ]);
    expect(filesAt(table, 4)).toHaveLength(3);
    expect(table.files.some((file) => file.deleted === file.rows)).toBe(true);
  },
  flat_inner_product(table) {
    expectIndexed(table, 'ivf-flat', 'inner_product', 0);
    expect(distinct(table.files.map(({ path }) => path.split('/bucket-')[0]))).toEqual([
      'region=__DEFAULT_PARTITION__/day=19783/shard=0',
      'region=a%3Db%3A 50%25 é/day=19782/shard=1',
      'region=eu/day=-1/shard=-7',
      'region=eu/day=19782/shard=1',
    ]);
    expect(filesAt(table, 5)).toHaveLength(8);
  },
  async flat_cosine(table) {
    expectIndexed(table, 'ivf-flat', 'cosine', 0);
    expectZeroVectors(table);
    expect((await table.chunks(table.files[0]!)).map(({ column }) => column)).not.toContain('_KEY_id');
    expect(distinct(table.segments.map(({ path }) => path.split('/')[0]))).toEqual(['bucket-0']);
  },
  index_gaps(table) {
    expect(table.files.map((file) => `${file.level} ${file.source}`).sort()).toEqual([
      '2 APPEND',
      '3 COMPACT',
      '4 COMPACT',
      '5 COMPACT',
    ]);
    expect(table.segments.map((each) => `${each.level} ${each.valid} ${each.header?.bits}`).sort()).toEqual([
      '4 false 2',
      '5 true 2',
    ]);
  },
  null_level(table) {
    expect(table.segments.toSorted((a, b) => a.level - b.level)).toMatchObject([
      { level: 4, valid: true, bytes: 0, rows: 0, sources: [{ rows: 25 }] },
      { level: 5, valid: true, header: { bits: 3 } },
    ]);
  },
  level0(table) {
    expectIndexed(table, 'ivf-rq', 'l2', 4);
    expectLevels(table, [0, 4, 5]);
    expectDeletionVectors(table, 32);
    expectPendingDeletes(table);
    expect(
      filesAt(table, 0)
        .map((file) => file.bucket)
        .sort(),
    ).toEqual([0, 0, 0, 1, 1, 1]);
  },
  level0_partitioned(table) {
    expectIndexed(table, 'ivf-rq', 'cosine', 5);
    expectDeletionVectors(table, 64);
    expectPendingDeletes(table);
    expect(table.files.filter((file) => file.partition[0] === '2024-01-03').map((file) => file.level)).toEqual([0, 0]);
  },
  sequence_field(table) {
    expectIndexed(table, 'ivf-rq', 'l2', 6);
    expectPendingDeletes(table);
    const versionOf = (id: number) => table.rows.find((row) => row[0] === id)?.[2];
    expect([0, 10, 20, 50, 60, 65, 70, 205].map(versionOf)).toEqual([10, 15, 20, 10, undefined, 25, 10, 7]);
  },
  overlapping_runs(table) {
    expectLevels(table, [0, 4, 5]);
    expectPendingDeletes(table);
    expect(filesAt(table, 4)[0]!.retractions).toBeGreaterThan(0);
    expect(table.files.filter((file) => file.deleted > 0)).toEqual([]);
  },
  first_row(table) {
    expectIndexed(table, 'ivf-rq', 'l2', 7);
    expectLevels(table, [0, 4, 5]);
    expect([0, 145, 165, 185, 195].map((id) => table.rows[id]![2])).toEqual([1, 1, 2, 3, 4]);
  },
  partial_update(table) {
    expect(table.files.map((file) => file.level)).toEqual([0, 0]);
    expect(table.rows[15]).toEqual([15, 5, 2, expect.any(Array)]);
  },
  typed_keys(table) {
    expectLevels(table, [0, 5]);
    expectPendingDeletes(table);
  },
  vector_pages(table) {
    expectIndexed(table, 'ivf-rq', 'l2', 4);
    expectNullsAndTies(table);
    return expectPageVariants(table);
  },
  not_null_vectors(table) {
    expectIndexed(table, 'ivf-rq', 'l2', 4);
    return expectDefinitionLevels(table, [2, 3, 2]);
  },
  not_null_append: (table) => expectDefinitionLevels(table, [1, 2, 2]),
  ragged_arrays(table) {
    expect(distinct(vectors(table).map((vector) => vector?.length))).toEqual([0, 1, 4, 9, undefined]);
    expect(vectors(table).some((vector) => vector?.includes(null))).toBe(true);
  },
  append_partitioned(table) {
    expect(partitions(table)).toHaveLength(5);
    expect(partitions(table)).toContain('["eu",null,null]');
    const inDefaultFolder = table.files.filter(({ path }) => path.startsWith('region=__DEFAULT_PARTITION__/'));
    expect(distinct(inDefaultFolder.map((file) => file.partition[0]))).toEqual([' ', null]);
  },
  async all_types(table) {
    const firstChunks = await Promise.all(table.files.map(async (file) => (await table.chunks(file))[0]!));
    expect(firstChunks.map((chunk) => chunk.v2Pages).sort()).toEqual([false, true]);
  },
  evolved(table) {
    expectIndexed(table, 'ivf-rq', 'l2', 4);
    expect(distinct(table.files.map((file) => file.schemaId))).toEqual([0, 2]);
    expect(table).toMatchObject({ schemaId: 3, tags: { before_changes: 2 } });
  },
  never_written: (table) => expect(table).toMatchObject({ snapshot: null, files: [] }),
};
