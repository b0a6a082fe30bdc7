/** The first position from `start` up to `end` that passes a test which, once true, stays true. */
export function firstWhere(start: number, end: number, test: (at: number) => boolean): number {
  let low = start;
  let high = end;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
