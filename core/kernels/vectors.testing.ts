import type { Measure } from '../distance.ts';
import { seededRandom } from '../random.ts';

export { seededRandom };

export const ALL_MEASURES: Measure[] = [
  'l2',
  'l2_squared',
  'l1',
  'inner_product',
  'cosine_distance',
  'cosine_similarity',
];

export function randomVectors(count: number, dimension: number, seed: number): Float32Array[] {
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => Float32Array.from({ length: dimension }, () => 2 * random() - 1));
}

export const dot = (a: ArrayLike<number>, b: ArrayLike<number>) => {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i]! * b[i]!;
  return sum;
};

export const squaredDistance = (a: Float32Array, b: Float32Array) => a.reduce((sum, x, i) => sum + (x - b[i]!) ** 2, 0);

export function scalarDistance(measure: Measure, a: Float32Array, b: Float32Array): number {
  if (measure === 'l2') return Math.sqrt(squaredDistance(a, b));
  if (measure === 'l2_squared') return squaredDistance(a, b);
  if (measure === 'l1') return a.reduce((sum, x, i) => sum + Math.abs(x - b[i]!), 0);
  if (measure === 'inner_product') return dot(a, b);
  const norms = Math.sqrt(dot(a, a) * dot(b, b));
  if (measure === 'cosine_distance') return norms === 0 ? 2 : 1 - dot(a, b) / norms;
  return norms === 0 ? 0 : dot(a, b) / norms;
}
