import { seededRandom } from '../../core/kernels/vectors.testing.ts';

const CLUSTERS = 200;
const SUBSPACE = 48;
/** The share of a vector's length that lies outside the subspace. */
const NOISE = 0.3;

/** Unit vectors, one after another, that resemble embeddings: overlapping clusters in a subspace, plus noise. */
export function clusteredVectors(count: number, dimension: number, seed: number): Float32Array {
  const random = seededRandom(seed);
  const normal = (): number => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const basis = Float32Array.from({ length: SUBSPACE * dimension }, normal);
  const centres = Float32Array.from({ length: CLUSTERS * SUBSPACE }, normal);
  const noiseScale = NOISE * Math.sqrt(2 * SUBSPACE);
  const vectors = new Float32Array(count * dimension);
  for (let row = 0; row < count; row++) {
    const vector = vectors.subarray(row * dimension, (row + 1) * dimension);
    const centre = Math.floor(random() * CLUSTERS) * SUBSPACE;
    for (let i = 0; i < dimension; i++) vector[i] = noiseScale * normal();
    for (let axis = 0; axis < SUBSPACE; axis++) {
      const weight = centres[centre + axis]! + 1.25 * normal();
      for (let i = 0; i < dimension; i++) vector[i]! += weight * basis[axis * dimension + i]!;
    }
    const norm = Math.hypot(...vector);
    for (let i = 0; i < dimension; i++) vector[i]! /= norm;
  }
  return vectors;
}
