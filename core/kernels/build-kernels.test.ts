import { describe, expect, test } from 'vitest';
import { COSINE_DISTANCE, INNER_PRODUCT, L2, PACK_SPARE_BYTES } from './constants.ts';
import { allocate, floatsAt, kernels, memory, put } from './memory.testing.ts';
import { DEFAULT_SEED, encodeRow, scalarRotation, storeRows } from './rq.testing.ts';
import { randomVectors, seededRandom, squaredDistance } from './vectors.testing.ts';

const closeTo = (values, digits) => Array.from(values, (value) => expect.closeTo(value, digits));
const bytesAt = (address, count) => new Uint8Array(memory.buffer, address, count);
const minus = (a, b) => a.map((value, i) => value - b[i]);

describe.each([1, 3, 4, 5, 64, 65, 130])('at %i dimensions', (dimension) => {
  const padded = Math.ceil(dimension / 64) * 64;
  const vectors = randomVectors(7, dimension, dimension);

  function plan() {
    const address = allocate(kernels.rotationBytes(padded));
    kernels.planRotation(address, dimension, padded, DEFAULT_SEED);
    return address;
  }

  test('inspectRows measures or normalizes', () => {
    const [rows, magnitudes] = [put(...vectors, new Float32Array(dimension)), allocate(32)];
    expect(kernels.inspectRows(rows, 8, dimension, false, magnitudes)).toBe(-1);
    expect([...floatsAt(magnitudes, 8)]).toEqual([...vectors.map((vector) => Math.max(...vector.map(Math.abs))), 0]);
    expect(kernels.inspectRows(rows, 8, dimension, true, magnitudes)).toBe(-1);
    const units = vectors.flatMap((vector) => [...vector].map((value) => value / Math.hypot(...vector)));
    expect([...floatsAt(rows, 8 * dimension)]).toEqual(closeTo([...units, ...new Float32Array(dimension)], 6));
  });

  test('inspectRows finds an element that is not finite wherever it is', () => {
    for (const bad of [Number.NaN, Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY]) {
      for (let at = 0; at < dimension; at++) {
        const rows = put(vectors[0], vectors[1].with(at, bad), vectors[2]);
        expect(kernels.inspectRows(rows, 3, dimension, false, allocate(12))).toBe(1);
      }
    }
  });

  test('rotateRows has the bits of the scalar rotation, and unrotate undoes it', () => {
    const [out, spare] = [allocate(8 * padded * 4), allocate(8 * padded * 4)];
    kernels.rotateRows(plan(), put(...vectors), 7, dimension, padded, out, spare);
    expect([...floatsAt(out, 7 * padded)]).toEqual(vectors.map(scalarRotation(dimension)).flatMap((row) => [...row]));
    kernels.unrotate(plan(), padded, out, spare);
    expect([...floatsAt(out, padded)]).toEqual(closeTo([...vectors[0], ...new Float32Array(padded - dimension)], 5));
  });
});

describe.each([1, 2, 3, 4, 5, 6, 7, 8])('%i-bit codes', (bits) => {
  const padded = 192;
  const codeBytes = (bits * padded) / 8;
  const rowBytes = codeBytes + (bits === 1 ? 8 : 20);
  const [first, second, ...rows] = randomVectors(72, padded, bits).map(scalarRotation(padded));
  const centroids = [first, second];

  /** The kernel's rows, and the scalar encoder's given the same levels. */
  function encode(measure, metric, count) {
    const out = allocate(count * rowBytes);
    const lists = put(Int32Array.from(rows, (_, row) => row % 2));
    kernels.encodeRqRows(
      measure,
      put(...rows),
      count,
      padded,
      bits,
      put(...centroids),
      lists,
      out,
      allocate(padded * 8),
    );
    const models = rows.slice(0, count).map((vector, row) => {
      const planes = bytesAt(out + row * rowBytes, codeBytes);
      const levels = new Float32Array(padded).map((_, i) => {
        let level = 0;
        for (let plane = 0; plane < bits; plane++)
          level = 2 * level + ((planes[(plane * padded + i) >> 3] >> (i & 7)) & 1);
        return level;
      });
      return encodeRow(minus(vector, centroids[row % 2]), centroids[row % 2], bits, metric, levels);
    });
    return { out, models };
  }

  test("are as near to their residuals as upstream's three passes come, or nearer", () => {
    const { models } = encode(L2, 'l2', 70);
    const upstream = rows.map((row, at) => encodeRow(minus(row, centroids[at % 2]), first, bits, 'l2'));
    const error = (encoded) => encoded.reduce((sum, { full }) => sum + full.error ** 2, 0);
    expect(error(models) / error(upstream)).toBeLessThan(bits >= 2 && bits <= 4 ? 0.92 : 1.01);
  });

  test.each([
    ['l2', L2, 1],
    ['cosine', COSINE_DISTANCE, 17],
    ['inner_product', INNER_PRODUCT, 32],
    ['l2', L2, 70],
  ])('under %s (code %i), %i rows are stored with the scalar factors and layout', (metric, measure, count) => {
    const { out, models } = encode(measure, metric, count);
    const [codes, factors] = [allocate(count * codeBytes + 32), allocate(count * 20)];
    kernels.storeRqBlocks(out, count, padded, bits, codes, factors, allocate(2 * PACK_SPARE_BYTES));
    const expected = new Uint8Array(storeRows(models, bits));
    expect(bytesAt(codes, count * codeBytes)).toEqual(expected.subarray(0, count * codeBytes));
    const expectedFactors = new Float32Array(expected.buffer, count * codeBytes);
    expect([...floatsAt(factors, expectedFactors.length)]).toEqual(closeTo(expectedFactors, 3));
  });
});

test.each([1, 2, 15, 16, 17, 33, 100])('assignRows finds the nearest of %i centroids', (listCount) => {
  const padded = 128;
  const offset = (vector) => vector.map((value) => value + 50);
  const centroids = randomVectors(listCount, padded, 1).map(offset);
  const rows = [...randomVectors(200, padded, 2).map(offset), ...centroids];
  const sketch = allocate(kernels.sketchBytes(listCount, padded));
  const [address, lists, distances] = [put(...centroids), allocate(rows.length * 4), allocate(rows.length * 4)];
  kernels.sketchCentroids(sketch, address, listCount, padded);
  kernels.assignRows(sketch, put(...rows), rows.length, 5, lists, distances);
  const all = rows.map((row) => centroids.map((centroid) => squaredDistance(row, centroid)));
  const least = all.map((each) => Math.min(...each));
  expect([...new Int32Array(memory.buffer, lists, rows.length)]).toEqual(
    all.map((each, row) => each.indexOf(least[row])),
  );
  expect([...floatsAt(distances, rows.length)]).toEqual(closeTo(least, 3));
});

test('addResiduals and addScaled move centroids to the means of their rows', () => {
  const random = seededRandom(3);
  const rows = randomVectors(20, 64, 4);
  const lists = Int32Array.from(rows, () => Math.floor(3 * random()));
  const [centroids, sums] = [put(...randomVectors(3, 64, 5)), put(new Float32Array(3 * 64))];
  kernels.addResiduals(put(...rows), 20, 64, centroids, put(lists), sums);
  for (const list of [0, 1, 2]) {
    const members = rows.filter((_, row) => lists[row] === list);
    kernels.addScaled(centroids + list * 256, sums + list * 256, 64, 1 / members.length);
    const mean = rows[0].map((_, i) => members.reduce((sum, row) => sum + row[i], 0) / members.length);
    expect([...floatsAt(centroids + list * 256, 64)]).toEqual(closeTo(mean, 5));
  }
});
