import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { GrebeError } from '../../core/errors.ts';
import { randomVectors } from '../../core/kernels/vectors.testing.ts';
import { MiB } from '../../core/limits.ts';
import { buildIndex, MemoryStorage, masked, search } from './indexes.testing.ts';
import { VectorSearcher } from './searcher.ts';

const ROWS = 60;
const storage = new MemoryStorage();
const searcher = new VectorSearcher(storage, MiB);
const [query, ...vectors] = randomVectors(ROWS + 1, 5, 1);
const TABLE = 64 + 3 * 5 * 4;

describe.each([
  ['ivf-rq', 4, { listCount: 16, ids: 16 }],
  ['ivf-flat', null, { listCount: 12, ids: 12 }],
])('%s', (_, bits, at) => {
  const { bytes, lists } = buildIndex(vectors, { bits, listCount: 3 });
  const sound = storage.add(bytes, ROWS);
  const { offset } = lists[1];

  function changed(change) {
    const copy = Buffer.from(bytes);
    change(copy);
    return storage.add(copy, ROWS);
  }

  test.each([
    ['a zeroed header', (file) => file.fill(0, 0, 64)],
    ['a huge dimension', (file) => file.writeInt32LE(2 ** 30, 8)],
    ['a huge list count', (file) => file.writeInt32LE(2 ** 31 - 1, at.listCount)],
    ['a NaN centroid', (file) => file.writeFloatLE(Number.NaN, 88)],
    ['an infinite centroid', (file) => file.writeFloatLE(Number.POSITIVE_INFINITY, 64)],
    ['a negative offset', (file) => file.writeBigInt64LE(-8n, TABLE)],
    ['an offset past the end', (file) => file.writeBigInt64LE(2n ** 40n, TABLE + 32)],
    ['a negative list length', (file) => file.writeInt32LE(-1, TABLE + 8)],
    ['a list that lost its rows', (file) => file.fill(0, TABLE + 8, TABLE + 16)],
    ['a negative id', (file) => file.writeBigInt64LE(-1n, offset)],
    ['an id past the last row', (file) => file.writeBigInt64LE(BigInt(ROWS), offset)],
    ['a repeated id', (file) => file.writeUInt8(0, offset + at.ids + 1)],
    ['an endless id', (file) => file.fill(0x80, offset + at.ids)],
    ['a wrong length of ids', (file) => file.writeInt32LE(1e6, offset + 8)],
  ])('%s is named as damage, and the restored file works', async (_, change) => {
    const source = changed(change);
    const damage = { code: 'DAMAGED_FILE', message: expect.stringContaining(source.path) };
    await expect(search(searcher, [sound, source], query)).rejects.toMatchObject(damage);
    await expect(search(searcher, [masked(source, (row) => row % 2)], query)).rejects.toMatchObject(damage);
    storage.files.set(source.path, bytes);
    expect(await search(searcher, [source], query)).toEqual(await search(searcher, [sound], query));
  });

  test('truncation is damage, whether or not the expected size shows it', async () => {
    for (let length = 0; length < bytes.length; length += 31) {
      const source = storage.add(bytes.subarray(0, length), ROWS);
      for (const fileSize of [length, bytes.length]) {
        await expect(search(searcher, [{ ...source, fileSize }], query)).rejects.toMatchObject({
          code: 'DAMAGED_FILE',
        });
      }
    }
  });

  test('any changed bytes give a named error or rows in range, and disturb no other index', async () => {
    const expected = await search(searcher, [sound], query);
    const position = fc.oneof(fc.nat(offset + 40), fc.nat(TABLE + 80), fc.nat(bytes.length - 1));
    const edits = fc.array(fc.tuple(position, fc.nat(255)), { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(edits, async (changes) => {
      const source = changed((file) => {
        for (const [place, value] of changes) file[place] = value;
      });
      const outcome = await search(searcher, [source], query).catch((error) => error);
      if (Array.isArray(outcome)) expect(outcome.filter(({ row }) => row >= 0 && row < ROWS).length).toBeGreaterThan(9);
      else expect(outcome).toBeInstanceOf(GrebeError);
      expect(await search(searcher, [sound], query)).toEqual(expected);
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test('another kind or version is refused by name', async () => {
    const refusal = (text) => ({ code: 'UNSUPPORTED', message: expect.stringContaining(text) });
    const hnsw = changed((file) => file.writeUInt32LE(0x4948464c, 0));
    await expect(search(searcher, [hnsw], query)).rejects.toMatchObject(refusal('IHFL'));
    const later = changed((file) => file.writeUInt32LE(2, 4));
    await expect(search(searcher, [later], query)).rejects.toMatchObject(refusal('version 2'));
  });

  test('a query must fit the dimension and the metric', async () => {
    await expect(search(searcher, [sound], [1, 2])).rejects.toMatchObject({
      code: 'DIMENSION_MISMATCH',
      message: expect.stringContaining('5 and 2'),
    });
    await expect(search(searcher, [sound], query, { measure: 'inner_product' })).rejects.toMatchObject({
      code: 'DAMAGED_FILE',
      message: expect.stringContaining('ranks by l2'),
    });
  });
});
