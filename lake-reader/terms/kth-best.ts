/** The k-th highest of the scores offered, from a heap of the highest k. NaN is passed over. */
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

  offer(score: number): void {
    const heap = this.#heap;
    if (!(score > heap[0]!)) return;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && heap[child + 1]! < heap[child]!) child++;
      if (heap[child]! >= score) break;
      heap[at] = heap[child]!;
      at = child;
    }
    heap[at] = score;
  }
}
