import { describe, expect, test } from 'vitest';
import { columnOf, valuesOf } from '../columns/values.ts';
import { FLOAT_ARRAY } from '../types.ts';
import { distances } from './distances.ts';
import { ALL_MEASURES, randomVectors, scalarDistance } from './vectors.testing.ts';

const column = (...vectors) => columnOf(FLOAT_ARRAY, vectors);
const measured = (measure, left, right) => valuesOf(distances(measure, column(...left), column(...right)));

describe.each(ALL_MEASURES)('%s', (measure) => {
  test.each([1, 3, 4, 5, 15, 16, 17, 23, 127, 2048])('agrees with the scalar sum at %i dimensions', (dimension) => {
    // At 2,048 dimensions, 70 rows span three windows.
    const [left, right] = [randomVectors(70, dimension, 1), randomVectors(70, dimension, 2)];
    const values = measured(measure, left, right);
    values.forEach((value, row) => {
      const expected = scalarDistance(measure, left[row], right[row]);
      expect(Math.abs(value - expected)).toBeLessThan(2e-5 * Math.max(1, Math.abs(expected)));
    });
    expect(measured(measure, right, left)).toEqual(values);
    expect(measured(measure, left, [right[0]])).toEqual(measured(measure, Array(70).fill(right[0]), left));
  });

  test('a NULL or empty vector on either side gives NULL', () => {
    expect(measured(measure, [null, [], [1], [1]], [[1], [1], null, []])).toEqual([null, null, null, null]);
    expect(measured(measure, [[1], [2]], [null])).toEqual([null, null]);
  });
});

test('rows may differ in dimension from one another', () => {
  expect(measured('l2', [[1, 2, 3], null, [4]], [[0, 0, 0], [1], [1]])).toEqual([Math.fround(3.7416575), null, 3]);
});

test('a zero vector has cosine distance 2 and similarity 0', () => {
  expect(measured('cosine_distance', [[0], [1], [0]], [[1], [0], [0]])).toEqual([2, 2, 2]);
  expect(measured('cosine_similarity', [[0], [1], [0]], [[-1], [0], [0]])).toEqual([0, 0, 0]);
});

test('a vector is at cosine distance 0 from itself', () => {
  const vectors = randomVectors(50, 37, 3);
  expect(measured('cosine_distance', vectors, vectors)).toEqual(Array(50).fill(0));
});

test('bad vectors are refused by name', () => {
  expect(() => measured('l2', [[1, 2]], [[1, 2, 3]])).toThrow(
    expect.objectContaining({ code: 'DIMENSION_MISMATCH', message: expect.stringContaining('2 and 3') }),
  );
  const invalid = expect.objectContaining({ code: 'INVALID_ARGUMENT' });
  expect(() => measured('l2', [[1, null]], [[1, 2]])).toThrow(invalid);
  expect(() => measured('l2', [[1, 2]], [[null, 2]])).toThrow(invalid);
  const wide = [new Float32Array(65_537)];
  expect(() => measured('l2', wide, wide)).toThrow(expect.objectContaining({ code: 'LIMIT_EXCEEDED' }));
});
