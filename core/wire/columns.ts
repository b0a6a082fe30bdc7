// A batch for a reader that knows its types: a table of 32-bit numbers, then the columns' own buffers, each padded to 8
// bytes. Unlike Arrow IPC this needs no library, whose loading takes longer than a whole `grebe sql --url`.
//
//   table:  its own length, the row count, and for each column and then its children: rows, and bytes of each buffer

import { allocateValues, type Column, childTypes, type ValueArray } from '../columns/column.ts';
import type { SqlType } from '../types.ts';

const PADDING = new Uint8Array(8);
const NO_NULLS = new Uint8Array(0);
const padded = (bytes: number): number => Math.ceil(bytes / 8) * 8;

/** The chunks share the columns' buffers, which are sent whole, so slices should be compacted first. */
export function encodeColumns(rowCount: number, columns: readonly Column[]): Uint8Array[] {
  const table = [0, rowCount];
  const buffers: ArrayBufferView[] = [];
  const add = ({ length, nulls, offsets, values, children }: Column): void => {
    table.push(length, nulls?.byteLength ?? 0, offsets.byteLength, values.byteLength);
    buffers.push(nulls ?? NO_NULLS, offsets, values);
    children.forEach(add);
  };
  columns.forEach(add);
  table[0] = table.length;
  const chunks: Uint8Array[] = [];
  for (const { buffer, byteOffset, byteLength } of [new Uint32Array(table), ...buffers]) {
    if (byteLength > 0) chunks.push(new Uint8Array(buffer, byteOffset, byteLength));
    if (byteLength % 8 > 0) chunks.push(PADDING.subarray(byteLength % 8));
  }
  return chunks;
}

type View<T> = { new (buffer: ArrayBufferLike, start: number, length: number): T; BYTES_PER_ELEMENT: number };

/** The columns are views of `payload`, which must begin at a multiple of 8 bytes. */
export function decodeColumns(payload: Uint8Array, types: readonly SqlType[]): { rowCount: number; columns: Column[] } {
  let position = 0;
  const take = <T>(View: View<T>, bytes: number): T => {
    if (position + bytes > payload.length) throw new RangeError('a batch is shorter than it says');
    const view = new View(payload.buffer, payload.byteOffset + position, bytes / View.BYTES_PER_ELEMENT);
    position += padded(bytes);
    return view;
  };
  const table = take(Uint32Array, 4 * new Uint32Array(payload.buffer, payload.byteOffset, 1)[0]!);
  let entry = 2;
  const read = (type: SqlType): Column => {
    const length = table[entry++]!;
    const nulls = take(Uint8Array, table[entry++]!);
    const offsets = take(Int32Array, table[entry++]!);
    const values = take(allocateValues(type, 0).constructor as unknown as View<ValueArray>, table[entry++]!);
    return {
      type,
      length,
      nulls: nulls.length > 0 ? nulls : null,
      values,
      offsets,
      children: childTypes(type).map(read),
    };
  };
  const columns = types.map(read);
  if (entry !== table.length) throw new RangeError('a batch has other columns than were announced');
  return { rowCount: table[1]!, columns };
}
