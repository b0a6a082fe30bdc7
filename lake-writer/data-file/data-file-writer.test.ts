import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { type Batch, sliceBatch } from '../../core/columns/batch.ts';
import { valuesOf } from '../../core/columns/values.ts';
import { seededRandom } from '../../core/kernels/vectors.testing.ts';
import { emptyReadStats } from '../../core/read-stats.ts';
import { BIGINT, type Value } from '../../core/types.ts';
import { decodeBinaryRow } from '../../lake-reader/formats/binary-row.ts';
import type { DataFileMeta, StoredStats } from '../../lake-reader/formats/manifest.ts';
import { type StoredType, sqlTypeOf, type TableSchema } from '../../lake-reader/formats/schema.ts';
import { openParquet, scratchFiles, storedColumn } from '../parquet/files.testing.ts';
import { DataFileWriter, type Placement } from './data-file-writer.ts';

const { storage } = scratchFiles();
const range = (count: number) => Array.from({ length: count }, (_, at) => at);

type Columns = Record<string, readonly [StoredType, readonly Value[]]>;

/** A key table if there is a `_SEQUENCE_NUMBER`; its key is then `id`. */
function prepare(columns: Columns, options = {}, placement: Partial<Placement> = {}) {
  const entries = Object.entries(columns);
  const fields = entries.filter(([name]) => !name.startsWith('_')).map(([name, [type]], id) => ({ id, name, type }));
  const primaryKeys = '_SEQUENCE_NUMBER' in columns ? ['id'] : [];
  const schema: TableSchema = { id: 4, fields, highestFieldId: fields.length, partitionKeys: [], primaryKeys, options };
  const batch: Batch = {
    rowCount: entries[0]![1][1].length,
    columns: new Map(entries.map(([name, [type, values]]) => [name, storedColumn(type, values)])),
  };
  const directory = randomUUID();
  const writer = new DataFileWriter(storage, schema, { directory, level: 0, source: 0, ...placement });
  const open = (file: DataFileMeta) => openParquet(storage, `${directory}/${file._FILE_NAME}`, Number(file._FILE_SIZE));
  const read = async (file: DataFileMeta, name: string, type = columns[name]![0]) =>
    valuesOf(
      await (await open(file)).column(name, sqlTypeOf(type)!)!.read(0, Number(file._ROW_COUNT), emptyReadStats()),
    );
  return { writer, batch, directory, open, read };
}

async function written(...args: Parameters<typeof prepare>) {
  const prepared = prepare(...args);
  await prepared.writer.write(prepared.batch);
  const files = await prepared.writer.close();
  return { ...prepared, files, file: files[0]! };
}

function decodeStats(stats: StoredStats, ...stored: StoredType[]) {
  const types = stored.map((type) => sqlTypeOf(type)!);
  return [decodeBinaryRow(stats._MIN_VALUES, types), decodeBinaryRow(stats._MAX_VALUES, types), stats._NULL_COUNTS];
}

const VECTOR = { type: 'VECTOR NOT NULL', element: 'FLOAT', length: 2 };
const CHANGES: Columns = {
  id: ['BIGINT NOT NULL', [-5n, 2n, 7n]],
  name: ['STRING NOT NULL', ['b', null, 'c']],
  embedding: [VECTOR, [[1, 2], null, [3, 4]]],
  _SEQUENCE_NUMBER: ['BIGINT', [11n, 12n, 10n]],
  _VALUE_KIND: ['TINYINT', [0, 3, 2]],
};

describe('a key table', () => {
  test('its file is described by keys, sequence numbers and retractions', async () => {
    const { file, read } = await written(CHANGES, {}, { level: 3, source: 1 });
    expect(file).toMatchObject({
      _FILE_NAME: expect.stringMatching(/^data-[0-9a-f-]{36}-0\.parquet$/),
      _ROW_COUNT: 3n,
      _MIN_SEQUENCE_NUMBER: 10n,
      _MAX_SEQUENCE_NUMBER: 12n,
      _SCHEMA_ID: 4n,
      _LEVEL: 3,
      _DELETE_ROW_COUNT: 1n,
      _FILE_SOURCE: 1,
      _VALUE_STATS_COLS: ['id', 'name'],
    });
    expect([file._MIN_KEY, file._MAX_KEY].map((key) => decodeBinaryRow(key, [BIGINT]))).toEqual([[-5n], [7n]]);
    expect(decodeStats(file._KEY_STATS, 'BIGINT')).toEqual([[-5n], [7n], [0n]]);
    expect(await read(file, '_KEY_id', 'BIGINT')).toEqual([-5n, 2n, 7n]);
  });

  test('a retraction may have NULL in NOT NULL columns', async () => {
    const { file, read } = await written(CHANGES);
    expect(await read(file, 'name')).toEqual(['b', null, 'c']);
    expect((await read(file, 'embedding'))[1]).toBeNull();
  });

  test('thin mode leaves out the key copies and always keeps statistics of keys', async () => {
    const { file, open } = await written(CHANGES, { 'data-file.thin-mode': 'true', 'metadata.stats-mode': 'none' });
    const names = (await open(file)).schema.children.map((child) => child.element.name);
    expect(names).toEqual(['_SEQUENCE_NUMBER', '_VALUE_KIND', 'id', 'name', 'embedding']);
    expect(file._VALUE_STATS_COLS).toEqual(['id']);
  });

  test.each([
    [0, []],
    [1, ['id', 'name']],
  ])('per-level options apply to level %i alone', async (level, columns) => {
    const { file } = await written(CHANGES, { 'metadata.stats-mode.per.level': '0:none, 5:counts' }, { level });
    expect(file._VALUE_STATS_COLS).toEqual(columns);
  });
});

describe('value statistics', () => {
  const bytes = (...values: number[]) => Uint8Array.from(values);
  const TOP = '\u{10ffff}';
  test.each<[string, Value[], Value, Value]>([
    ['DOUBLE', [1, Number.NaN, -2], -2, Number.NaN],
    ['DOUBLE', [Number.NaN], Number.NaN, Number.NaN],
    ['FLOAT', [0, -0, 0], -0, 0],
    ['FLOAT', [Number.POSITIVE_INFINITY], Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY],
    ['DECIMAL(30, 0)', [1n, -(10n ** 25n), 2n ** 64n], -(10n ** 25n), 2n ** 64n],
    ['TIMESTAMP(9)', [1n], null, null],
    ['STRING', ['ab', 'cd'], 'ab', 'cd'],
    ['STRING', ['abc', '\u{1f986}\u{1f986}x', '\uffff'], 'ab', '\u{1f986}\u{1f987}'],
    ['STRING', [`a${TOP}x`], `a${TOP}`, 'b'],
    ['STRING', ['a\ud7ffx'], 'a\ud7ff', 'a\ue000'],
    ['STRING', ['a', TOP.repeat(3)], null, null],
    ['STRING', ['a', bytes(0xff)], null, null],
    ['BYTES', [bytes(1, 2, 3), bytes(0x80, 0xff, 0)], bytes(1, 2), bytes(0x81)],
    ['BYTES', [bytes(0xff, 0xff, 0)], null, null],
    ['INT', [], null, null],
  ])('%s %o lies between %o and %o under truncate(2)', async (type, values, min, max) => {
    const options = { 'metadata.stats-mode': 'truncate(2)', 'parquet.block.size': '1' };
    const { file } = await written({ c: [type, [null, ...values]] }, options);
    expect(decodeStats(file._VALUE_STATS, type)).toEqual([[min], [max], [1n]]);
  });

  const text = 'a'.repeat(20);
  const columns: Columns = { a: ['STRING', [text]], b: ['STRING', [text]], v: [VECTOR, [[1, 2]]] };
  const cut = `${'a'.repeat(15)}b`;
  test.each([
    [{}, ['a', 'b'], [cut, cut], [0n, 0n]],
    [{ 'metadata.stats-mode': 'full', 'fields.b.stats-mode': 'counts' }, ['a', 'b'], [text, null], [0n, 0n]],
    [{ 'metadata.stats-keep-first-n-columns': '1' }, ['a'], [cut], [0n]],
    [{ 'metadata.stats-dense-store': 'false' }, null, [cut, cut, null], [0n, 0n, null]],
  ])('under %o', async (options, names, maxima, nullCounts) => {
    const { file } = await written(columns, options);
    expect(file._VALUE_STATS_COLS).toEqual(names);
    expect(decodeStats(file._VALUE_STATS, ...maxima.map(() => 'STRING')).slice(1)).toEqual([maxima, nullCounts]);
  });

  test('an unknown mode is refused', () => {
    expect(() => prepare(columns, { 'metadata.stats-mode': 'truncate(0)' })).toThrow(/is not a statistics mode/);
  });
});

describe('rolling', () => {
  const random = seededRandom(1);
  const values = range(20_000).map(() => Math.fround(random()));
  const columns: Columns = { c: ['DOUBLE', values] };
  const options = { 'target-file-size': '16 kb', 'data-file.prefix': 'part-' };

  test.each([20_000, 333])('batches of %i rows fill files to about the target as stored', async (step) => {
    const { writer, batch, read } = prepare(columns, options, { firstSequenceNumber: 100n });
    for (let at = 0; at < values.length; at += step)
      await writer.write(sliceBatch(batch, at, Math.min(at + step, values.length)));
    const files = await writer.close();

    expect(files.length).toBeGreaterThan(3);
    for (const file of files.slice(0, -1)) expect(Math.abs(Number(file._FILE_SIZE) / 16_384 - 1)).toBeLessThan(0.15);
    expect(files.map((file) => file._FILE_NAME.replace(/-.*-/, '-'))).toEqual(
      files.map((_, at) => `part-${at}.parquet`),
    );
    expect((await Promise.all(files.map((file) => read(file, 'c')))).flat()).toEqual(values);
    expect([...files.map((file) => file._MIN_SEQUENCE_NUMBER), 20_100n]).toEqual([
      100n,
      ...files.map((file) => file._MAX_SEQUENCE_NUMBER + 1n),
    ]);
  });

  test('each file has its own keys', async () => {
    const { files } = await written(CHANGES, { 'target-file-size': '1 b' });
    const keys = files.map((file) => [file._MIN_KEY, file._MAX_KEY].flatMap((key) => decodeBinaryRow(key, [BIGINT])));
    expect(keys).toEqual([
      [-5n, -5n],
      [2n, 2n],
      [7n, 7n],
    ]);
    expect(files.map((file) => file._DELETE_ROW_COUNT)).toEqual([0n, 1n, 0n]);
  });

  test.each([false, true])('abort leaves nothing (closed: %s)', async (closed) => {
    const { writer, batch, directory } = prepare(columns, options);
    await writer.write(batch);
    if (closed) await writer.close();
    expect((await storage.list(directory)).length).toBeGreaterThan(3);
    await writer.abort();
    expect(await storage.list(directory)).toEqual([]);
  });

  test('no rows make no file', async () => {
    const { files, directory } = await written({ c: ['INT', []] });
    expect([files, await storage.list(directory)]).toEqual([[], []]);
  });
});
