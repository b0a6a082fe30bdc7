/** Above the bits of every distance, Infinity included. */
const TAKEN = 0x7fffffff;

/**
 * An index's lists by distance from the query, then by number. It is a tournament, which sorts only the lists that are
 * asked for and, unlike a heap, has no branch to mispredict. Lists enter with a lower bound, and are measured once they win.
 */
export class ListOrder {
  /** The squared distance to the centroid of each list that has been given its place. */
  readonly distances: Float32Array;
  /** The distances as integers, which order alike since none is negative. Padded to a power of two. */
  readonly #keys: Int32Array;
  /** A binary tree with its root at 1 and a leaf for each key. A node holds the nearest list below it. */
  readonly #winners: Int32Array;
  readonly #distanceBits: Int32Array;
  readonly #sorted: Int32Array;
  readonly #isMeasured: Uint8Array;
  #measure: (list: number) => number = () => 0;
  #sortedCount = 0;

  constructor(listCount: number) {
    const leaves = 2 ** Math.ceil(Math.log2(listCount));
    this.distances = new Float32Array(listCount);
    this.#distanceBits = new Int32Array(this.distances.buffer);
    this.#keys = new Int32Array(leaves).fill(TAKEN);
    this.#winners = new Int32Array(2 * leaves).map((_, node) => node - leaves);
    this.#isMeasured = new Uint8Array(listCount);
    this.#sorted = new Int32Array(listCount);
  }

  /** Takes the bits of the f32 bounds from `start` on. */
  reset(memory: Int32Array, start: number, measure: (list: number) => number): void {
    for (let list = 0; list < this.#sorted.length; list++) this.#keys[list] = memory[start + list]!;
    for (let node = this.#keys.length - 1; node > 0; node--) this.#play(node);
    this.#isMeasured.fill(0);
    this.#measure = measure;
    this.#sortedCount = 0;
  }

  /** The list that `place` others precede. */
  at(place: number): number {
    while (this.#sortedCount <= place) {
      const nearest = this.#winners[1]!;
      if (this.#isMeasured[nearest] === 0) {
        this.#isMeasured[nearest] = 1;
        this.distances[nearest] = this.#measure(nearest);
        // Even a NaN must precede the padding.
        this.#keys[nearest] = Math.min(this.#distanceBits[nearest]! & TAKEN, TAKEN - 1);
      } else {
        this.#sorted[this.#sortedCount++] = nearest;
        this.#keys[nearest] = TAKEN;
      }
      for (let node = (this.#keys.length + nearest) >> 1; node > 0; node >>= 1) this.#play(node);
    }
    return this.#sorted[place]!;
  }

  #play(node: number): void {
    const winners = this.#winners;
    const left = winners[2 * node]!;
    const right = winners[2 * node + 1]!;
    const rightWins = (this.#keys[right]! - this.#keys[left]!) >> 31;
    winners[node] = left ^ ((left ^ right) & rightWins);
  }
}
