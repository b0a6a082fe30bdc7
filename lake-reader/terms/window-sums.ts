import type { RowMask } from '../../core/columns/row-mask.ts';
import { KthBest } from './kth-best.ts';
import { SEEK_RATIO } from './matched-rows.ts';
import { SEGMENT_ROWS } from './postings.ts';
import { gain, gainOfRow, type TermList, type Window } from './scorer.ts';

/** A sum this near the k-th could still round to the same 32 bits. */
const ROUNDING = 1 + 1e-6;

/**
 * The scores of a window's rows, summed a term at a time. Once the terms that are left could not lift a new row to the
 * k-th score, they only add to the rows in the running, so the long lists of common words are seldom read (MaxScore).
 */
export class WindowSums {
  /** The first `count` are the rows in the running, counted from the window's start. */
  readonly rows = new Uint16Array(SEGMENT_ROWS);
  /** These two are by row. */
  readonly sums = new Float64Array(SEGMENT_ROWS);
  readonly isRunning = new Uint8Array(SEGMENT_ROWS);
  count = 0;

  /** Leaves out only rows that have no term, or that score below the k-th of `best` and these rows together. */
  sum({ start, lists }: Window, allowed: RowMask | null, best: KthBest): void {
    if (this.count > 0) this.isRunning.fill(0);
    this.count = 0;
    const left = new Float64Array(lists.length + 1);
    for (let at = lists.length - 1; at >= 0; at--) left[at] = left[at + 1]! + lists[at]!.bound;
    let floor = best.value;
    let admits = true;
    for (const [at, list] of lists.entries()) {
      const length = list.to - list.from;
      // Looking over the rows pays only if it may save reading a list that is about as long.
      if (2 * length > this.count && !Number.isNaN(left[at])) {
        if (this.count >= best.k) floor = Math.max(floor, this.#kthSoFar(best));
        admits &&= !(left[at]! * ROUNDING < floor);
        if (!admits) this.#keepFrom(floor / ROUNDING - left[at]!);
      }
      if (admits || length < SEEK_RATIO * this.count) this.#walk(list, start, allowed, admits);
      else this.#seekEach(list, start);
    }
  }

  #kthSoFar(best: KthBest): number {
    const { rows, sums, count } = this;
    const kth = new KthBest(best.k, best);
    for (let at = 0; at < count; at++) kth.offer(sums[rows[at]!]!);
    return kth.value;
  }

  #keepFrom(least: number): void {
    const { rows, sums, isRunning, count } = this;
    let kept = 0;
    for (let at = 0; at < count; at++) {
      const row = rows[at]!;
      if (sums[row]! < least) isRunning[row] = 0;
      else rows[kept++] = row;
    }
    this.count = kept;
  }

  #walk(
    { postings, from, to, factor, slope }: TermList,
    start: number,
    allowed: RowMask | null,
    admits: boolean,
  ): void {
    const { rows, sums, isRunning } = this;
    const { rows: listed, weights, offsets } = postings;
    const shift = postings.start - start;
    let { count } = this;
    for (let at = from; at < to; at++) {
      const own = listed[at]!;
      const row = own + shift;
      if (isRunning[row] === 0) {
        if (!admits || (allowed !== null && !allowed.has(start + row))) continue;
        isRunning[row] = 1;
        sums[row] = 0;
        rows[count++] = row;
      }
      sums[row]! += gain(factor, slope, weights[at]!, offsets[own + 1]! - offsets[own]!);
    }
    this.count = count;
  }

  #seekEach(list: TermList, start: number): void {
    const { rows, sums, count } = this;
    for (let at = 0; at < count; at++) sums[rows[at]!]! += gainOfRow(list, start + rows[at]!);
  }
}
