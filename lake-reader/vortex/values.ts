import { KiB } from '../../core/limits.ts';
import { freeBuffers } from '../../core/spare-buffers.ts';
import type { Message } from './protobuf.ts';

/**
 * Decoding needs no more of a type than its size: integers and floats alike are moved as their bits. Integers of 8 bytes
 * occur only as positions, which a double holds exactly.
 */
export type Width = 1 | 2 | 4 | 8;
export type Items = Uint8Array | Uint16Array | Int32Array | Float64Array;

/** With a `listSize`, each row is a list of that many items. */
export type ValueType = Readonly<{ width: Width; listSize?: number }>;

/** Decoded rows, which their reader owns. `nulls` has 0, NULL_ITEM or NULL_ROW for each item. */
export type Values = Readonly<{ items: Items; nulls: Uint8Array | null }>;

export const NULL_ITEM = 1;
/** Marks every item of a list that is itself NULL. */
export const NULL_ROW = 2;

/** Takes a byte, which is 0 or 1. */
export const BOOL: ValueType = { width: 1 };

/** By the number that the format gives a primitive type: four unsigned integers, four signed ones, three floats. */
export const PRIMITIVE_NAMES = ['u8', 'u16', 'u32', 'u64', 'i8', 'i16', 'i32', 'i64', 'f16', 'f32', 'f64'] as const;

export function integerType(code: number): ValueType {
  if (!(code < 8)) throw new Error('positions are not stored as integers');
  return { width: (1 << (code & 3)) as Width };
}

export function strideOf({ listSize }: ValueType): number {
  return listSize ?? 1;
}

function nullMark({ listSize }: ValueType): number {
  return listSize === undefined ? NULL_ITEM : NULL_ROW;
}

const ARRAYS = { 1: Uint8Array, 2: Uint16Array, 4: Int32Array, 8: Float64Array } as const;

export function allocate(width: Width, count: number): Items {
  return new ARRAYS[width](count);
}

/** Frees a large intermediate result at once, since a scan makes twice as many bytes of them as it returns. */
export function discard({ buffer }: ArrayBufferView): void {
  if (buffer.byteLength >= 64 * KiB) freeBuffers([buffer as ArrayBuffer]);
}

/** Stored little-endian numbers, in the same memory where that is possible. */
export function itemsOf(width: Width, { buffer, byteOffset, byteLength }: ArrayBufferView): Items {
  if (width === 8) return Float64Array.from(new BigInt64Array(buffer, byteOffset, byteLength / 8), Number);
  return new ARRAYS[width](buffer as ArrayBuffer, byteOffset, byteLength / width);
}

/** `values` with NULL in each row where `valid` has 0. */
export function masked(type: ValueType, values: Values, valid: Items): Values {
  if (!valid.includes(0)) return values;
  const [stride, mark] = [strideOf(type), nullMark(type)];
  const nulls = values.nulls ?? new Uint8Array(values.items.length);
  if (stride === 1) for (let row = 0; row < valid.length; row++) nulls[row] = valid[row] === 0 ? mark : nulls[row]!;
  else for (let row = 0; row < valid.length; row++) if (!valid[row]) nulls.fill(mark, row * stride, (row + 1) * stride);
  return { items: values.items, nulls };
}

/** The rows of `source` that `codes` name. A NULL code may hold any number. */
export function gather(type: ValueType, source: Values, codes: Values): Values {
  const stride = strideOf(type);
  const rows = new Int32Array(codes.items);
  const limit = source.items.length / stride;
  for (let at = 0; at < rows.length; at++) {
    if (rows[at]! >>> 0 < limit) continue;
    if (!codes.nulls?.[at]) throw new Error('a code lies outside its dictionary');
    rows[at] = 0;
  }
  const items = copyRows(source.items, rows, stride, allocate(type.width, rows.length * stride));
  const nulls = source.nulls && copyRows(source.nulls, rows, stride, new Uint8Array(items.length));
  return codes.nulls
    ? masked(
        type,
        { items, nulls },
        codes.nulls.map((mark) => (mark ? 0 : 1)),
      )
    : { items, nulls };
}

function copyRows<Target extends Items>(source: Items, rows: Int32Array, stride: number, target: Target): Target {
  if (stride === 1) for (let at = 0; at < rows.length; at++) target[at] = source[rows[at]!]!;
  else for (let at = 0; at < rows.length; at++) target.set(rowOf(source, rows[at]!, stride), at * stride);
  return target;
}

export function rowOf(items: Items, row: number, stride: number): Items {
  return items.subarray(row * stride, (row + 1) * stride);
}

export function concatenate({ width }: ValueType, parts: readonly Values[]): Values {
  if (parts.length === 1) return parts[0]!;
  const items = allocate(
    width,
    parts.reduce((count, part) => count + part.items.length, 0),
  );
  const nulls = parts.some((part) => part.nulls) ? new Uint8Array(items.length) : null;
  let at = 0;
  for (const part of parts) {
    items.set(part.items, at);
    if (part.nulls) nulls!.set(part.nulls, at);
    at += part.items.length;
  }
  return { items, nulls };
}

/** `count` times one row. */
export function repeated(type: ValueType, row: Values, count: number): Values {
  const repeat = <Target extends Items>(source: Items, target: Target): Target => {
    if (count > 0) target.set(source);
    for (let filled = source.length; filled < target.length; filled *= 2) target.copyWithin(filled, 0, filled);
    return target;
  };
  const length = count * strideOf(type);
  return {
    items: repeat(row.items, allocate(type.width, length)),
    nulls: row.nulls && repeat(row.nulls, new Uint8Array(length)),
  };
}

const SCALAR = { null: 1, bool: 2, signed: 3, unsigned: 4, float: 5, list: 9 } as const;

/** An integer, a boolean or the bits of a float. */
export function scalarNumber(scalar: Message): number {
  if (scalar.has(SCALAR.signed)) return scalar.signed(SCALAR.signed);
  const tag = [SCALAR.unsigned, SCALAR.float, SCALAR.bool].find((each) => scalar.has(each));
  if (!tag) throw new Error('a constant is not a number');
  return scalar.number(tag);
}

/** A stored constant, as one row. */
export function scalarRow(type: ValueType, scalar: Message): Values {
  const items = allocate(type.width, strideOf(type));
  const nulls = new Uint8Array(items.length);
  if (scalar.has(SCALAR.null)) return { items, nulls: nulls.fill(nullMark(type)) };
  const parts = type.listSize === undefined ? [scalar] : scalar.message(SCALAR.list).messages(1);
  if (parts.length !== items.length) throw new Error('a constant list has the wrong length');
  parts.forEach((part, at) => {
    if (part.has(SCALAR.null)) nulls[at] = NULL_ITEM;
    else items[at] = scalarNumber(part);
  });
  return { items, nulls: nulls.includes(NULL_ITEM) ? nulls : null };
}
