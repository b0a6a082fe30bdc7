import { firstWhere } from '../../core/binary-search.ts';
import { type Column, layoutOf, strideOf } from '../../core/columns/column.ts';

const OFFSET_BYTES = 4;

/** What rows `start` to `end` of the columns take in memory, which is close to their size before compression. */
export function bytesBetween(columns: readonly Column[], start: number, end: number): number {
  let bytes = 0;
  for (const { type, values, offsets, children } of columns) {
    const layout = layoutOf(type);
    if (layout === 'fixed') bytes += (end - start) * strideOf(type) * values.BYTES_PER_ELEMENT;
    else if (layout === 'struct') bytes += bytesBetween(children, start, end);
    else if (layout === 'bytes') bytes += (end - start) * OFFSET_BYTES + offsets[end]! - offsets[start]!;
    else bytes += (end - start) * OFFSET_BYTES + bytesBetween(children, offsets[start]!, offsets[end]!);
  }
  return bytes;
}

/** Where the rows from `start` that fit in `bytes` end. One row always fits. */
export function endWithin(columns: readonly Column[], start: number, bytes: number): number {
  return firstWhere(start + 1, columns[0]!.length, (row) => bytesBetween(columns, start, row + 1) > bytes);
}
