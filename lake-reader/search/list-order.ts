/** An index's lists by distance from the query, then by number. It is a heap, so only the lists asked for get sorted. */
export class ListOrder {
  /** The squared distance to each list's centroid. */
  readonly distances: Float32Array;
  /** The heap, and after it the sorted lists with the nearest last. */
  readonly #lists: Int32Array;
  #heapSize = 0;

  constructor(listCount: number) {
    this.distances = new Float32Array(listCount);
    this.#lists = new Int32Array(listCount);
  }

  reset(distances: Float32Array, start: number): void {
    const count = this.#lists.length;
    for (let list = 0; list < count; list++) {
      this.distances[list] = distances[start + list]!;
      this.#lists[list] = list;
    }
    this.#heapSize = count;
    for (let slot = (count >> 1) - 1; slot >= 0; slot--) this.#sink(slot, this.#lists[slot]!);
  }

  /** The list that `place` others precede. */
  at(place: number): number {
    const lists = this.#lists;
    const slot = lists.length - 1 - place;
    while (this.#heapSize > slot) {
      const nearest = lists[0]!;
      this.#sink(0, lists[--this.#heapSize]!);
      lists[this.#heapSize] = nearest;
    }
    return lists[slot]!;
  }

  #precedes(a: number, b: number): boolean {
    const { distances } = this;
    return distances[a]! < distances[b]! || (distances[a] === distances[b] && a < b);
  }

  #sink(from: number, list: number): void {
    const lists = this.#lists;
    let slot = from;
    for (let child = 2 * slot + 1; child < this.#heapSize; child = 2 * slot + 1) {
      if (child + 1 < this.#heapSize && this.#precedes(lists[child + 1]!, lists[child]!)) child++;
      if (!this.#precedes(lists[child]!, list)) break;
      lists[slot] = lists[child]!;
      slot = child;
    }
    lists[slot] = list;
  }
}
