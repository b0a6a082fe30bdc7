import type { Address } from '../../core/kernels/kernels.ts';
import type { Arena } from './arena.ts';
import { codesAddress, type Scan, type Visit } from './scan.ts';

// The codes of IVF-FLAT lists and of vector blocks are alike: the vectors as f32, and then their squared norms.

export function exactCodeBytes(count: number, dimension: number): number {
  return count * (dimension + 1) * 4;
}

export function appendSquaredNorms(arena: Arena, vectors: Address, count: number, dimension: number): void {
  const { floats, kernels } = arena;
  const squares = (vectors >>> 2) + count * dimension;
  for (let row = 0; row < count; row++) {
    floats[squares + row] = kernels.squaredNorm(vectors + row * dimension * 4, dimension);
  }
}

export function scanExactly(arena: Arena, scan: Scan, visit: Visit): void {
  const candidates = scan.reserveCandidates(visit.count);
  const found = arena.kernels.scanVectors(
    scan.measure,
    scan.query,
    scan.querySquare,
    visit.source,
    visit.address,
    codesAddress(visit.address, visit.count),
    visit.count,
    scan.dimension,
    scan.maskOf(visit),
    scan.top.threshold,
    candidates,
  );
  scan.collect(candidates, found);
}
