// IVF-RQ's rotation: four rounds of random signs, a Hadamard transform of each 64 components, and a permutation.
// For each round, a plan holds one f32 factor per component and then one u32 destination per component.

export const ROUNDS: usize = 4;

let generatorState: u64 = 0;

/** SplitMix64. */
function draw(): u64 {
  generatorState += 0x9e3779b97f4a7c15;
  let mixed = generatorState;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return mixed ^ (mixed >> 31);
}

export function rotationBytes(padded: usize): usize {
  return ROUNDS * padded * 8;
}

export function planRotation(plan: usize, dimension: usize, padded: usize, seed: u64): void {
  generatorState = seed ^ rotl<u64>(dimension, 17);
  for (let round: usize = 0; round < ROUNDS; round++) {
    const factors = plan + round * padded * 8;
    const destinations = factors + padded * 4;
    let signs: u64 = 0;
    for (let i: usize = 0; i < padded; i++) {
      signs = i % 8 === 0 ? draw() : signs >> 1;
      // The transform's scale of 1/8 is a power of two, so applying it early changes no bit.
      store<f32>(factors + i * 4, signs & 1 ? -0.125 : 0.125);
      store<u32>(destinations + i * 4, i);
    }
    for (let i = padded - 1; i > 0; i--) {
      const other = destinations + usize(draw() % u64(i + 1)) * 4;
      const moved = load<u32>(other);
      store<u32>(other, load<u32>(destinations + i * 4));
      store<u32>(destinations + i * 4, moved);
    }
  }
}

/** The butterflies at distances 1 and 2, which stay inside a register. */
function transformFour(x: v128): v128 {
  const pairs = f32x4.add(v128.shuffle<f32>(x, x, 1, 0, 3, 2), f32x4.mul(x, f32x4(1, -1, 1, -1)));
  return f32x4.add(v128.shuffle<f32>(pairs, pairs, 2, 3, 0, 1), f32x4.mul(pairs, f32x4(1, 1, -1, -1)));
}

/** Two levels of butterflies, between components that lie `gap` bytes and twice that apart. */
function transformAcross(vector: usize, bytes: usize, gap: usize): void {
  for (let run = vector; run < vector + bytes; run += 4 * gap) {
    for (let at = run; at < run + gap; at += 16) {
      const lowSum = f32x4.add(v128.load(at), v128.load(at + gap));
      const lowGap = f32x4.sub(v128.load(at), v128.load(at + gap));
      const highSum = f32x4.add(v128.load(at + 2 * gap), v128.load(at + 3 * gap));
      const highGap = f32x4.sub(v128.load(at + 2 * gap), v128.load(at + 3 * gap));
      v128.store(at, f32x4.add(lowSum, highSum));
      v128.store(at + gap, f32x4.add(lowGap, highGap));
      v128.store(at + 2 * gap, f32x4.sub(lowSum, highSum));
      v128.store(at + 3 * gap, f32x4.sub(lowGap, highGap));
    }
  }
}

/** The transform is its own inverse. */
function transformRuns(vector: usize, bytes: usize): void {
  for (let at = vector; at < vector + bytes; at += 16) v128.store(at, transformFour(v128.load(at)));
  transformAcross(vector, bytes, 16);
  transformAcross(vector, bytes, 64);
}

/** Undoes `rotate`, up to rounding. */
export function unrotate(plan: usize, padded: usize, vector: usize, spare: usize): void {
  const bytes = padded * 4;
  for (let round = ROUNDS; round > 0; round--) {
    const factors = plan + (round - 1) * bytes * 2;
    const destinations = factors + bytes;
    for (let at: usize = 0; at < bytes; at += 4) {
      store<u32>(spare + at, load<u32>(vector + load<u32>(destinations + at) * 4));
    }
    transformRuns(spare, bytes);
    for (let at: usize = 0; at < bytes; at += 16) {
      v128.store(vector + at, f32x4.mul(v128.load(spare + at), v128.load(factors + at)));
    }
  }
}

/** Rotates a zero-padded vector in place. `spare` is as long as the vector. */
export function rotate(plan: usize, padded: usize, vector: usize, spare: usize): void {
  const bytes = padded * 4;
  for (let round: usize = 0; round < ROUNDS; round++) {
    const factors = plan + round * bytes * 2;
    const destinations = factors + bytes;
    for (let at: usize = 0; at < bytes; at += 16) {
      v128.store(spare + at, transformFour(f32x4.mul(v128.load(vector + at), v128.load(factors + at))));
    }
    transformAcross(spare, bytes, 16);
    transformAcross(spare, bytes, 64);
    for (let at: usize = 0; at < bytes; at += 4) {
      store<u32>(vector + load<u32>(destinations + at) * 4, load<u32>(spare + at));
    }
  }
}
