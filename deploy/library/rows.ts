import type { Column } from '../../core/columns/column.ts';
import { bytesAt } from '../../core/columns/values.ts';
import { textReader } from '../../frontend/replies/json-values.ts';
import type { Row, Value } from './types.ts';

type Reader<T = Value> = (row: number) => T;

/** With `mayShare`, nothing else reads the columns' buffers, so vectors are views of them rather than copies. */
export function appendRows(rows: Row[], names: readonly string[], columns: readonly Column[], mayShare: boolean): void {
  const read = objectReader(names, columns, mayShare);
  for (let row = 0; row < (columns[0]?.length ?? 0); row++) rows.push(read(row));
}

function objectReader(names: readonly string[], columns: readonly Column[], mayShare: boolean): Reader<Row> {
  const readers = columns.map((column) => readerOf(column, mayShare));
  // A copy has all of its keys at once, and among them `__proto__` is a name like any other.
  const blank: Row = Object.fromEntries(names.map((name) => [name, null]));
  return (row) => {
    const object = { ...blank };
    for (let at = 0; at < names.length; at++) object[names[at]!] = readers[at]!(row);
    return object;
  };
}

function readerOf(column: Column, mayShare: boolean): Reader {
  const { nulls } = column;
  const read = presentReader(column, mayShare);
  return nulls === null ? read : (row) => (nulls[row] ? null : read(row));
}

function presentReader(column: Column, mayShare: boolean): Reader {
  const { type, values, offsets, children } = column;
  switch (type.kind) {
    case 'boolean':
      return (row) => values[row] === 1;
    case 'bytes':
      return (row) => new Uint8Array(bytesAt(column, row));
    case 'string':
    case 'decimal':
    case 'date':
    case 'time':
    case 'timestamp':
      return textReader(column);
    case 'array':
      return arrayReader(column, mayShare);
    case 'map': {
      const [key, value] = children[0]!.children.map((child) => readerOf(child, mayShare));
      const entries = spanReader(offsets, (entry): [Value, Value] => [key!(entry), value!(entry)]);
      return (row) => new Map(entries(row));
    }
    case 'row':
      return objectReader(
        type.fields.map(({ name }) => name),
        children,
        mayShare,
      );
    default:
      return (row) => values[row]!;
  }
}

function arrayReader({ offsets, children: [items] }: Column, mayShare: boolean): Reader {
  const { values, nulls } = items!;
  const asArray = spanReader(offsets, readerOf(items!, mayShare));
  if (!(values instanceof Float32Array)) return asArray;
  return (row) => {
    const [start, end] = [offsets[row], offsets[row + 1]];
    if (nulls?.subarray(start, end).includes(1)) return asArray(row);
    return mayShare ? values.subarray(start, end) : values.slice(start, end);
  };
}

function spanReader<T>(offsets: Int32Array, read: Reader<T>): Reader<T[]> {
  return (row) => {
    const items: T[] = [];
    for (let item = offsets[row]!; item < offsets[row + 1]!; item++) items.push(read(item));
    return items;
  };
}
