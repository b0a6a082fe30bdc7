import {
  allocateValues,
  bytesColumn,
  type Column,
  fixedColumn,
  layoutOf,
  listColumn,
  type NumberArray,
  nullColumn,
  strideOf,
  structColumn,
  type ValueArray,
} from './column.ts';
import { dictionaryCodesOf, noteDictionaryCodes } from './dictionary-codes.ts';

/** Rows `start` to `end`, sharing the column's buffers. */
export function sliceColumn(column: Column, start: number, end: number): Column {
  if (start === 0 && end === column.length) return column;
  const { type } = column;
  const nulls = column.nulls?.subarray(start, end) ?? null;
  switch (layoutOf(type)) {
    case 'fixed':
      return fixedColumn(type, column.values.subarray(start * strideOf(type), end * strideOf(type)), nulls);
    case 'struct':
      return structColumn(
        type,
        end - start,
        column.children.map((field) => sliceColumn(field, start, end)),
        nulls,
      );
    default:
      return { ...column, length: end - start, nulls, offsets: column.offsets.subarray(start, end + 1) };
  }
}

/** The given rows, in the given order, in buffers of their own. */
export function takeColumn(column: Column, rows: Int32Array): Column {
  const { type } = column;
  const nulls = column.nulls && takeBytes(column.nulls, rows);
  switch (layoutOf(type)) {
    case 'fixed':
      return fixedColumn(type, takeValues(column, rows), nulls);
    case 'struct':
      return structColumn(
        type,
        rows.length,
        column.children.map((field) => takeColumn(field, rows)),
        nulls,
      );
    case 'bytes': {
      const offsets = takeOffsets(column.offsets, rows);
      const taken = bytesColumn(type, offsets, takeText(column, rows, offsets[rows.length]!), nulls);
      const coded = dictionaryCodesOf(column);
      if (coded)
        noteDictionaryCodes(taken, { ...coded, codes: takeWords(coded.codes, rows, new Int32Array(rows.length)) });
      return taken;
    }
    case 'list': {
      const offsets = takeOffsets(column.offsets, rows);
      return listColumn(type, offsets, takeItems(column, rows, offsets[rows.length]!), nulls);
    }
  }
}

/** Like `takeColumn`, with a NULL for each row given as -1. */
export function takeOrNull(column: Column, rows: Int32Array): Column {
  if (!rows.includes(-1)) return takeColumn(column, rows);
  if (column.length === 0) return nullColumn(column.type, rows.length);
  const standIn = shortestRow(column);
  const taken = takeColumn(
    column,
    rows.map((row) => (row < 0 ? standIn : row)),
  );
  const nulls = taken.nulls ?? new Uint8Array(rows.length);
  for (let at = 0; at < rows.length; at++) if (rows[at]! < 0) nulls[at] = 1;
  return { ...taken, nulls };
}

const SAMPLED_ROWS = 16;

/** Among the first rows, so that one long value is not copied under every NULL. */
function shortestRow({ offsets }: Column): number {
  const lengthOf = (row: number): number => offsets[row + 1]! - offsets[row]!;
  let shortest = 0;
  for (let row = 1; row < Math.min(offsets.length - 1, SAMPLED_ROWS); row++) {
    if (lengthOf(row) < lengthOf(shortest)) shortest = row;
  }
  return shortest;
}

// One loop for each width, so that each sees one kind of array. Values move as words, since reading a BigInt64Array
// element can allocate.

function takeBytes(source: Uint8Array, rows: Int32Array): Uint8Array {
  const target = new Uint8Array(rows.length);
  for (let at = 0; at < rows.length; at++) target[at] = source[rows[at]!]!;
  return target;
}

function takeWords(source: Int32Array, rows: Int32Array, target: Int32Array): Int32Array {
  for (let at = 0; at < rows.length; at++) target[at] = source[rows[at]!]!;
  return target;
}

/** `width` is even. */
function takeWordPairs(source: Int32Array, rows: Int32Array, target: Int32Array, width: number): void {
  for (let word = 0; word < width; word += 2) {
    for (let at = 0; at < rows.length; at++) {
      const from = rows[at]! * width + word;
      target[at * width + word] = source[from]!;
      target[at * width + word + 1] = source[from + 1]!;
    }
  }
}

function takeValues({ type, values }: Column, rows: Int32Array): ValueArray {
  const target = allocateValues(type, rows.length);
  const words = (values.BYTES_PER_ELEMENT * strideOf(type)) / 4;
  if (words > 1) takeWordPairs(wordsOf(values), rows, wordsOf(target), words);
  else if (words === 1) takeWords(wordsOf(values), rows, wordsOf(target));
  else for (let at = 0; at < rows.length; at++) target[at] = values[rows[at]!]!;
  return target;
}

/** 64- and 128-bit values seen as 32-bit words, low word first. */
export function wordsOf(values: ValueArray): Int32Array {
  return new Int32Array(values.buffer, values.byteOffset, values.byteLength / 4);
}

function takeOffsets(source: Int32Array, rows: Int32Array): Int32Array {
  const offsets = new Int32Array(rows.length + 1);
  for (let at = 0; at < rows.length; at++) offsets[at + 1] = offsets[at]! + source[rows[at]! + 1]! - source[rows[at]!]!;
  return offsets;
}

/** Below this many bytes a loop beats making a view for `set`. */
const SHORT_SPAN = 128;

function takeText({ values, offsets }: Column, rows: Int32Array, length: number): Uint8Array {
  const source = values as Uint8Array;
  const target = new Uint8Array(length);
  const [from, to] = [new DataView(source.buffer, source.byteOffset, source.length), new DataView(target.buffer)];
  for (let at = 0, filled = 0; at < rows.length; at++) {
    const start = offsets[rows[at]!]!;
    const size = offsets[rows[at]! + 1]! - start;
    // Four bytes at a time, running over into what the next string will fill, wherever there is room for that.
    if (size < SHORT_SPAN && start + size + 3 < source.length && filled + size + 3 < length) {
      for (let done = 0; done < size; done += 4) to.setInt32(filled + done, from.getInt32(start + done, true), true);
    } else {
      target.set(source.subarray(start, start + size), filled);
    }
    filled += size;
  }
  return target;
}

function takeFloats(source: Float32Array, offsets: Int32Array, rows: Int32Array, length: number): Float32Array {
  const target = new Float32Array(length);
  for (let at = 0, filled = 0; at < rows.length; at++) {
    const start = offsets[rows[at]!]!;
    const size = offsets[rows[at]! + 1]! - start;
    if (4 * size < SHORT_SPAN) for (let done = 0; done < size; done++) target[filled + done] = source[start + done]!;
    else target.set(source.subarray(start, start + size), filled);
    filled += size;
  }
  return target;
}

function takeItems(list: Column, rows: Int32Array, itemCount: number): Column {
  const items = list.children[0]!;
  if (items.values instanceof Float32Array && items.nulls === null) {
    return fixedColumn(items.type, takeFloats(items.values, list.offsets, rows, itemCount));
  }
  const itemRows = new Int32Array(itemCount);
  let filled = 0;
  for (const row of rows)
    for (let item = list.offsets[row]!; item < list.offsets[row + 1]!; item++) itemRows[filled++] = item;
  return takeColumn(items, itemRows);
}

/** One or more columns of one type, end to end, in buffers of their own that start at offset 0. */
export function concatColumns(parts: readonly Column[]): Column {
  const { type } = parts[0]!;
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const nulls = parts.some((part) => part.nulls !== null)
    ? fillWith(
        new Uint8Array(length),
        parts.map((part) => part.nulls ?? new Uint8Array(part.length)),
      )
    : null;
  switch (layoutOf(type)) {
    case 'fixed':
      return fixedColumn(
        type,
        fillWith(
          allocateValues(type, length),
          parts.map((part) => part.values),
        ),
        nulls,
      );
    case 'struct': {
      const fields = parts[0]!.children.map((_, at) => concatColumns(parts.map((part) => part.children[at]!)));
      return structColumn(type, length, fields, nulls);
    }
    case 'bytes': {
      const offsets = concatOffsets(parts, length);
      const spans = parts.map((part) => part.values.subarray(part.offsets[0], part.offsets[part.length]));
      const joined = bytesColumn(type, offsets, fillWith(new Uint8Array(offsets[length]!), spans), nulls);
      const coded = parts.map(dictionaryCodesOf);
      const dictionary = coded[0]?.dictionary;
      if (dictionary && coded.every((each) => each?.dictionary === dictionary)) {
        noteDictionaryCodes(joined, {
          dictionary,
          codes: fillWith(
            new Int32Array(length),
            coded.map((each) => each!.codes),
          ),
        });
      }
      return joined;
    }
    case 'list': {
      const items = parts.map((part) => sliceColumn(part.children[0]!, part.offsets[0]!, part.offsets[part.length]!));
      return listColumn(type, concatOffsets(parts, length), concatColumns(items), nulls);
    }
  }
}

function fillWith<T extends ValueArray>(target: T, parts: readonly ValueArray[]): T {
  let filled = 0;
  for (const part of parts) {
    (target as NumberArray).set(part as NumberArray, filled);
    filled += part.length;
  }
  return target;
}

function concatOffsets(parts: readonly Column[], length: number): Int32Array {
  const offsets = new Int32Array(length + 1);
  let row = 0;
  for (const part of parts) {
    const shift = offsets[row]! - part.offsets[0]!;
    for (let at = 1; at <= part.length; at++) offsets[row + at] = part.offsets[at]! + shift;
    row += part.length;
  }
  return offsets;
}

/** The column in buffers that hold nothing else, so that sending it does not send what it was sliced from. */
export function compactColumn(column: Column): Column {
  return isCompact(column) ? column : concatColumns([column]);
}

function isCompact({ type, length, nulls, values, offsets, children }: Column): boolean {
  const isWhole = (view: ArrayBufferView | null): boolean =>
    view === null || view.byteLength === view.buffer.byteLength;
  const layout = layoutOf(type);
  const spanned = layout === 'bytes' ? values.length : children[0]?.length;
  const tight = layout === 'fixed' || layout === 'struct' || (offsets[0] === 0 && offsets[length] === spanned);
  return tight && isWhole(nulls) && isWhole(values) && isWhole(offsets) && children.every(isCompact);
}

/** Joins lists of columns end to end: the first of each list, then the second of each, and so on. */
export function concatEach(lists: readonly (readonly Column[])[]): Column[] {
  return lists[0]!.map((_, at) => concatColumns(lists.map((list) => list[at]!)));
}
