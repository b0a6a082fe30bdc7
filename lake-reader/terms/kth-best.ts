/** The k-th highest of the scores offered, as 32-bit floats, from a heap of the highest k. NaN is passed over. */
export class KthBest {
  readonly k: number;
  readonly #heap: Float32Array;

  constructor(k: number, from?: KthBest) {
    this.k = k;
    this.#heap = from ? from.#heap.slice() : new Float32Array(k).fill(Number.NEGATIVE_INFINITY);
  }

  /** Minus infinity until there are k. */
  get value(): number {
    return this.#heap[0]!;
  }

  offerAll(scores: Float64Array, count: number): void {
    for (let at = 0, least = this.value; at < count; at++) if (scores[at]! > least) least = this.offer(scores[at]!);
  }

  /** Gives the new k-th. */
  offer(score: number): number {
    const heap = this.#heap;
    if (!(score > heap[0]!)) return heap[0]!;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && heap[child + 1]! < heap[child]!) child++;
      if (heap[child]! >= score) break;
      heap[at] = heap[child]!;
      at = child;
    }
    heap[at] = score;
    return heap[0]!;
  }
}
