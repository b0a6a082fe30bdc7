import { describe, expect, test, vi } from 'vitest';
import { valuesOf } from '../../core/columns/values.ts';
import { randomVectors } from '../../core/kernels/vectors.testing.ts';
import { KiB } from '../../core/limits.ts';
import { emptyReadStats } from '../../core/read-stats.ts';
import { POINT_READS, scratchFiles } from '../../lake-writer/parquet/files.testing.ts';

const files = scratchFiles();
const FLOATS = { type: 'ARRAY', element: 'FLOAT' };

describe('point reads of vectors', () => {
  async function takeTwice(type: typeof FLOATS, values: (Float32Array | (number | null)[] | null)[], options: object) {
    const { reader } = await files.writeColumn(type, values, options);
    const rows = [0, 1, 2, 3, 700, 701, 2047, 2048, values.length - 1];
    const reads = vi.spyOn(files.storage, 'readSpans');
    const take = async () => {
      reads.mockClear();
      const stats = emptyReadStats();
      expect(valuesOf(await reader.take(Int32Array.from(rows), stats))).toEqual(rows.map((row) => values[row]));
      const sizes = reads.mock.calls.flatMap(([, spans]) => spans.lengths);
      return { ...stats, largestRead: Math.max(...sizes), bytesRead: sizes.reduce((sum, size) => sum + size, 0) };
    };
    const [cold, warm] = [await take(), await take()];
    reads.mockRestore();
    return { cold, warm, wanted: rows.reduce((sum, row) => sum + 4 * (values[row]?.length ?? 0), 0) };
  }

  const shapes = {
    'full rows': (vector: Float32Array) => vector,
    'NULL rows': (vector: Float32Array, row: number) => (row % 2 === 1 ? null : vector),
    'ragged and empty lists': (vector: Float32Array, row: number) => vector.slice(0, (row * 7) % (vector.length + 1)),
  };
  for (const [name, shape] of Object.entries(shapes)) {
    test.each([24, 128, 768])(`${name} of %i floats cost a page's head and their own bytes`, async (dimension) => {
      const values = randomVectors(dimension > 500 ? 2100 : 12_288, dimension, 1).map(shape);
      const { cold, warm, wanted } = await takeTwice(FLOATS, values, POINT_READS);
      expect(cold.largestRead).toBeLessThanOrEqual(32 * KiB);
      expect([cold.vectorBytesRead, warm.bytesRead]).toEqual([wanted, wanted]);
    });
  }

  test('a VECTOR column without NULLs costs its own bytes from the first read', async () => {
    const type = { type: 'VECTOR', element: 'FLOAT', length: 128 };
    const values = randomVectors(12_288, 128, 1);
    const full = await takeTwice(type, values, POINT_READS);
    expect(full.cold.bytesRead - full.wanted).toBeLessThan(1 * KiB);
    const holed = await takeTwice(type, values.with(5, null), POINT_READS);
    expect(holed.cold.bytesRead).toBeGreaterThan(32 * KiB);
  });

  test('a page whose rows are read again and again comes to be read from memory', async () => {
    const values = randomVectors(5000, 128, 1).with(4100, null);
    const { reader } = await files.writeColumn({ type: 'VECTOR', element: 'FLOAT', length: 128 }, values, POINT_READS);
    const rows = Int32Array.from({ length: 250 }, (_, at) => 20 * at);
    const reads = vi.spyOn(files.storage, 'readSpans');
    for (let round = 0; round < 6; round++) {
      const stats = emptyReadStats();
      reads.mockClear();
      expect(valuesOf(await reader.take(rows, stats))).toEqual(Array.from(rows, (row) => values[row]));
      expect(stats.vectorBytesRead).toBe(249 * 512);
    }
    expect(reads).not.toHaveBeenCalled();
    reads.mockRestore();
  });

  test.each(Object.entries(shapes))(
    'a range of %s is the same before and after its pages are checked',
    async (_, shape) => {
      const values = randomVectors(100, 5, 1).map(shape);
      const { reader } = await files.writeColumn(FLOATS, values, {
        ...POINT_READS,
        'parquet.page.row.count.limit': '16',
      });
      for (const [start, end] of [
        [20, 21],
        [7, 50],
        [0, 100],
        [7, 50],
        [40, 40],
      ])
        expect(valuesOf(await reader.read(start, end))).toEqual(values.slice(start, end));
    },
  );

  test('NOT NULL rows and elements, which have fewer levels, are located too', async () => {
    const type = { type: 'ARRAY NOT NULL', element: 'FLOAT NOT NULL' };
    const { warm, wanted } = await takeTwice(type, randomVectors(3000, 64, 1), POINT_READS);
    expect(warm.bytesRead).toBe(wanted);
  });

  const vectors = randomVectors(3000, 64, 1);
  test.each([
    ['a compressed page', vectors, {}],
    ['a dictionary', vectors.map((vector) => vector.map(Math.sign)), { 'file.compression': 'none' }],
    ['a NULL element', vectors.map((vector, row) => (row === 1 ? [1, null] : vector)), POINT_READS],
  ])('%s makes the reader decode whole pages', async (_, values, options) => {
    const { cold, wanted } = await takeTwice(FLOATS, values, options);
    expect(cold.vectorBytesRead).toBeGreaterThan(10 * wanted);
  });
});
