import { type Column, layoutOf, type NumberArray, strideOf } from './column.ts';
import { wordsOf } from './select.ts';

/** Orders row `a` of one column against row `b` of another: negative, zero or positive. */
export type RowComparator = (a: number, b: number) => number;

/** Compares two columns of one type. NULL comes before every value, NaN after every number, text by its UTF-8 bytes. */
export function rowComparator(left: Column, right: Column): RowComparator {
  const compare = valueComparator(left, right);
  const [leftNulls, rightNulls] = [left.nulls, right.nulls];
  if (leftNulls === null && rightNulls === null) return compare;
  return (a, b) => {
    const leftIsNull = leftNulls === null ? 0 : leftNulls[a]!;
    const rightIsNull = rightNulls === null ? 0 : rightNulls[b]!;
    return leftIsNull | rightIsNull ? rightIsNull - leftIsNull : compare(a, b);
  };
}

/** The first comparator that tells two rows apart decides. */
export function chainComparators(comparators: readonly RowComparator[]): RowComparator {
  return comparators.reduceRight((rest, first) => (a, b) => first(a, b) || rest(a, b));
}

/** Like `rowComparator`, for rows that are not NULL. */
export function valueComparator(left: Column, right: Column): RowComparator {
  switch (layoutOf(left.type)) {
    case 'fixed':
      return left.values instanceof BigInt64Array
        ? wordComparator(wordsOf(left.values), wordsOf(right.values), 2 * strideOf(left.type))
        : numberComparator(left.values, right.values as NumberArray);
    case 'bytes':
      return bytesComparator(left, right);
    case 'list':
      return listComparator(left, right);
    case 'struct':
      return chainComparators(left.children.map((field, at) => rowComparator(field, right.children[at]!)));
  }
}

function numberComparator(left: NumberArray, right: NumberArray): RowComparator {
  return (a, b) => {
    const x = left[a]!;
    const y = right[b]!;
    if (x < y) return -1;
    if (x > y) return 1;
    return x === y ? 0 : Number(Number.isNaN(x)) - Number(Number.isNaN(y));
  };
}

function wordComparator(left: Int32Array, right: Int32Array, width: number): RowComparator {
  return (a, b) => {
    let order = left[a * width + width - 1]! - right[b * width + width - 1]!;
    for (let word = width - 2; order === 0 && word >= 0; word--) {
      order = (left[a * width + word]! >>> 0) - (right[b * width + word]! >>> 0);
    }
    return order;
  };
}

function bytesComparator(left: Column, right: Column): RowComparator {
  const [leftBytes, rightBytes] = [left.values as Uint8Array, right.values as Uint8Array];
  const [leftOffsets, rightOffsets] = [left.offsets, right.offsets];
  return (a, b) => {
    const leftStart = leftOffsets[a]!;
    const rightStart = rightOffsets[b]!;
    const leftLength = leftOffsets[a + 1]! - leftStart;
    const rightLength = rightOffsets[b + 1]! - rightStart;
    const shared = Math.min(leftLength, rightLength);
    for (let at = 0; at < shared; at++) {
      const order = leftBytes[leftStart + at]! - rightBytes[rightStart + at]!;
      if (order !== 0) return order;
    }
    return leftLength - rightLength;
  };
}

function listComparator(left: Column, right: Column): RowComparator {
  const compareItems = rowComparator(left.children[0]!, right.children[0]!);
  return (a, b) => {
    const leftLength = left.offsets[a + 1]! - left.offsets[a]!;
    const rightLength = right.offsets[b + 1]! - right.offsets[b]!;
    for (let at = 0; at < Math.min(leftLength, rightLength); at++) {
      const order = compareItems(left.offsets[a]! + at, right.offsets[b]! + at);
      if (order !== 0) return order;
    }
    return leftLength - rightLength;
  };
}
