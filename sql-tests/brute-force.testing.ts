import { expect } from 'vitest';

const sum = (a, term) => a.reduce((total, _, at) => total + term(at), 0);
const dot = (a, b) => sum(a, (at) => a[at] * b[at]);
const cosine = (a, b, ofZero) =>
  dot(a, a) === 0 || dot(b, b) === 0 ? ofZero : dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));

/** The distance functions in double precision, written from their definitions. */
export const DISTANCES = {
  l2_distance: { order: 'ASC', of: (a, b) => Math.sqrt(sum(a, (at) => (a[at] - b[at]) ** 2)) },
  l1_distance: { order: 'ASC', of: (a, b) => sum(a, (at) => Math.abs(a[at] - b[at])) },
  inner_product: { order: 'DESC', of: dot },
  cosine_distance: { order: 'ASC', of: (a, b) => 1 - cosine(a, b, -1) },
  cosine_similarity: { order: 'DESC', of: (a, b) => cosine(a, b, 0) },
};

export const FUNCTIONS_OF_METRIC = {
  l2: ['l2_distance'],
  inner_product: ['inner_product'],
  cosine: ['cosine_distance', 'cosine_similarity'],
};

/** `[id, distance]` for every `[id, vector]`, nearest first and NULLs last. */
export function ranked(items, name, query) {
  const { order, of } = DISTANCES[name];
  const scored = items.map(([id, vector]) => [String(id), vector?.length ? of(vector, query) : null]);
  const key = ([, distance]) => (distance === null ? Number.MAX_VALUE : order === 'ASC' ? distance : -distance);
  return scored.sort((a, b) => key(a) - key(b));
}

/** Checks `[id, distance]` rows against the truth. Rows whose distances differ only by rounding may swap. */
export function expectNearest(rows, truth, k) {
  const close = (actual, expected) =>
    expected === null
      ? actual === null
      : actual !== null && Math.abs(actual - expected) <= 1e-5 * (1 + Math.abs(expected));
  const distanceOf = new Map(truth);
  expect(rows).toHaveLength(Math.min(k, truth.length));
  expect(new Set(rows.map(([id]) => String(id))).size).toBe(rows.length);
  const wrong = rows.filter(
    ([id, distance], at) => !close(distance, truth[at][1]) || !close(distance, distanceOf.get(String(id))),
  );
  expect(wrong).toEqual([]);
}
