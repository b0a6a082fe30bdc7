import { expect, test } from 'vitest';
import { seededRandom } from '../../core/random.ts';
import { clustered } from './clustered.ts';
import { exactNeighbours, recallOf } from './exact.ts';
import { asQueries, firstFloats } from './vectors.ts';

const dot = (a, b) => a.reduce((sum, x, at) => sum + x * b[at], 0);
const FARNESS = {
  l2: (a, b) => a.reduce((sum, x, at) => sum + (x - b[at]) ** 2, 0),
  inner_product: (a, b) => -dot(a, b),
  cosine: (a, b) => -dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)),
};

function inBlocks(floats, dimension, metric, queries) {
  const cut = 7 * dimension;
  const blocks = () => [floats.subarray(0, cut), floats.subarray(cut)];
  return { name: 'test', dimension, metric, rows: floats.length / dimension, queries, blocks };
}

test.each(Object.keys(FARNESS).flatMap((metric) => [3, 17, 130].map((dimension) => [metric, dimension])))(
  'exact neighbours by %s at %i dimensions are those of a plain sort',
  async (metric, dimension) => {
    const random = seededRandom(dimension);
    const draw = (count) => Float32Array.from({ length: count * dimension }, () => random() - 0.5);
    const [floats, queries] = [draw(700), asQueries(draw(5), dimension)];
    const rows = asQueries(floats, dimension);
    const found = await exactNeighbours(inBlocks(floats, dimension, metric, queries), 20);
    const sorted = queries.map((query) =>
      rows
        .map((row, id) => ({ id, farness: FARNESS[metric](row, query) }))
        .sort((a, b) => a.farness - b.farness)
        .slice(0, 20)
        .map(({ id }) => id),
    );
    expect(found.map(({ ids }) => Array.from(ids))).toEqual(sorted);
  },
);

test('any row that ties with the last of K counts as found, and a repeated row counts once', async () => {
  const exact = await exactNeighbours(inBlocks(Float32Array.of(1, 2, 2, 2, 5, 6, 7, 8), 1, 'l2', [[0]]), 2);
  const recalls = [[0, 1], [3, 0], [0, 4], [0, 0], []].map((ids) => recallOf([ids], exact, 2));
  expect(recalls).toEqual([1, 1, 0.5, 0.5, 0]);
  expect(recallOf([[1]], exact, 1)).toBe(0);
});

test('generated rows are unit vectors that depend on the seed alone', async () => {
  const shape = { rows: 50, dimension: 70, metric: 'l2', seed: 3, queries: 4 };
  const rowsOf = async (changes) =>
    asQueries(await firstFloats(clustered({ ...shape, ...changes }).blocks(), 50 * 70), 70);
  const rows = await rowsOf({});
  for (const row of rows) expect(dot(row, row)).toBeCloseTo(1, 5);
  expect(await rowsOf({ rows: 80, queries: 9 })).toEqual(rows);
  expect(await rowsOf({ seed: 4 })).not.toEqual(rows);
  for (const query of clustered(shape).queries) expect(rows).not.toContainEqual(query);
});
