import { formatValue } from '../text/format.ts';
import {
  NANOS_PER_DAY,
  parseBoolean,
  parseDouble,
  parseExactNumber,
  parseItems,
  parseJsonNumbers,
  parseTimeNanos,
  parseTimestampNanos,
  splitOutsideNesting,
  unquoteItem,
} from '../text/parse.ts';
import { type ArrayType, entryType, type SqlType, tickDigits, type Value } from '../types.ts';
import { asDecimal, divide, fits, isExact, isFloating, isNumeric, powerOfTen, rescale } from './numbers.ts';

// What CAST means for one value. cast.ts applies it to columns.

/** Takes a value that is not NULL, and gives NULL if the target type cannot hold it. */
export type Converter = (value: Value) => Value;

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** Undefined if there is no CAST between the two types. */
export function converter(from: SqlType, to: SqlType): Converter | undefined {
  if (from.kind === 'null') return () => null;
  if (to.kind === 'string') return from.kind === 'bytes' ? decodeUtf8 : (value) => formatValue(value, from);
  if (from.kind === 'string') return fromText(to) as Converter;
  if (isNumberLike(from) && isNumberLike(to)) return betweenNumbers(from, to);
  if (isTemporal(from) && isTemporal(to)) {
    if (from.kind !== to.kind && from.kind !== 'timestamp' && (from.kind === 'time' || to.kind === 'time')) return;
    return (value) => fromNanos(BigInt(value as number | bigint) * nanosPerUnit(from), to);
  }
  return from.kind === to.kind ? betweenContainers(from, to) : undefined;
}

export function convertOrNull(convert: Converter, value: Value): Value {
  return value === null ? null : convert(value);
}

function isNumberLike(type: SqlType): boolean {
  return type.kind === 'boolean' || isNumeric(type);
}

export function isTemporal(type: SqlType): boolean {
  return type.kind === 'date' || type.kind === 'time' || type.kind === 'timestamp';
}

function decodeUtf8(bytes: Value): Value {
  try {
    return utf8.decode(bytes as Uint8Array);
  } catch {
    return null;
  }
}

function betweenNumbers(from: SqlType, to: SqlType): Converter {
  if (to.kind === 'boolean') return (value) => Number(value) !== 0;
  const { scale } = asDecimal(from);
  if (isFloating(to)) {
    // Through text, which rounds once; dividing by a power of ten can round twice.
    const toDouble = scale === 0 ? Number : (value: Value) => Number(`${value}e-${scale}`);
    return to.kind === 'float' ? (value) => Math.fround(toDouble(value)) : toDouble;
  }
  if (!isFloating(from)) return (value) => toExact(BigInt(value as number | bigint), scale, to);
  // The digits that the number prints as, so that 0.285 rounds to 0.29 although it is stored as 0.28499..
  if (to.kind === 'decimal') return (value) => textToExact(formatValue(value, from), to);
  return (value) => (Number.isFinite(value) ? toExact(BigInt(Math.trunc(value as number)), 0, to) : null);
}

function toExact(unscaled: bigint, scale: number, to: SqlType): Value {
  const value = to.kind === 'decimal' ? rescale(unscaled, scale, to.scale) : rescale(unscaled, scale, 0, 'truncate');
  if (!fits(value, to)) return null;
  return to.kind === 'decimal' || to.kind === 'bigint' ? value : Number(value);
}

function textToExact(text: string, to: SqlType): Value {
  const number = parseExactNumber(text);
  return number && toExact(number.unscaled, number.scale, to);
}

function nanosPerUnit(type: SqlType): bigint {
  if (type.kind === 'timestamp') return powerOfTen(9 - tickDigits(type));
  return type.kind === 'date' ? NANOS_PER_DAY : 1_000_000n;
}

function fromNanos(nanos: bigint | null, to: SqlType): Value {
  if (nanos === null) return null;
  if (to.kind === 'timestamp') {
    const step = powerOfTen(9 - to.precision);
    const ticks = (divide(nanos + step / 2n, step, 'floor') * step) / nanosPerUnit(to);
    return BigInt.asIntN(64, ticks) === ticks ? ticks : null;
  }
  const days = divide(nanos, NANOS_PER_DAY, 'floor');
  return Number(to.kind === 'date' ? days : (nanos - days * NANOS_PER_DAY) / nanosPerUnit(to));
}

function betweenContainers(from: SqlType, to: SqlType): Converter | undefined {
  if (from.kind === 'array' && to.kind === 'array') {
    const convertItem = converter(from.element, to.element);
    if (!convertItem) return;
    const holdsNumbers = from.element.kind === 'int' || isFloating(from.element);
    return (value) => {
      const items = value as Float32Array | readonly Value[];
      const isVector = to.element.kind === 'float' && holdsNumbers && !hasNull(items);
      return arrayValue(isVector ? items : Array.from(items, (item: Value) => convertOrNull(convertItem, item)), to);
    };
  }
  if (from.kind === 'map' && to.kind === 'map') {
    const convertEntry = converter(entryType(from), entryType(to));
    return convertEntry && ((entries) => (entries as readonly Value[]).map(convertEntry));
  }
  if (from.kind === 'row' && to.kind === 'row') {
    if (from.fields.length !== to.fields.length) return;
    const converters = from.fields.map((field, at) => converter(field.type, to.fields[at]!.type));
    if (converters.includes(undefined)) return;
    return (row) => (row as readonly Value[]).map((field, at) => convertOrNull(converters[at]!, field));
  }
  return (bytes) => bytes;
}

function hasNull(items: Float32Array | readonly Value[]): boolean {
  return !(items instanceof Float32Array) && items.includes(null);
}

function arrayValue(items: Float32Array | readonly Value[], type: ArrayType): Value {
  if (type.dimension !== undefined && type.dimension !== items.length) return null;
  if (type.element.kind !== 'float' || items instanceof Float32Array || hasNull(items)) return items;
  return new Float32Array(items as number[]);
}

type TextReader = (text: string) => Value;

function fromText(to: SqlType): TextReader {
  if (isExact(to)) return (text) => textToExact(text, to);
  switch (to.kind) {
    case 'boolean':
      return parseBoolean;
    case 'double':
      return parseDouble;
    case 'float':
      return (text) => convertOrNull((double) => Math.fround(double as number), parseDouble(text));
    case 'date':
    case 'timestamp':
      return (text) => fromNanos(parseTimestampNanos(text), to);
    case 'time':
      return (text) => fromNanos(parseTimeNanos(text) ?? parseTimestampNanos(text), to);
    case 'bytes':
      return (text) => new TextEncoder().encode(text);
    case 'array':
      return arrayFromText(to);
    case 'map': {
      const readers = [fromText(to.key), fromText(to.value)];
      const readEntry = (entry: string): Value => readItems(splitOutsideNesting(entry, ':'), readers);
      return (text) => {
        const entries = parseItems(text, '{}')?.map(readEntry);
        return !entries || entries.includes(null) ? null : entries;
      };
    }
    case 'row': {
      const readers = to.fields.map((field) => fromText(field.type));
      // Fields are matched by position; a name before a colon is passed over.
      const withoutName = (item: string): string => splitOutsideNesting(item, ':')!.at(-1)!;
      return (text) => readItems(parseItems(text, '{}')?.map(withoutName) ?? null, readers);
    }
    default:
      return (text) => (to.kind === 'string' ? text : null);
  }
}

function arrayFromText(to: ArrayType): TextReader {
  const readItem = fromText(to.element);
  return (text) => {
    const numbers = isFloating(to.element) ? parseJsonNumbers(text) : null;
    if (numbers) return arrayValue(numbers, to);
    const texts = parseItems(text, '[]');
    const items = texts && readItems(texts, new Array(texts.length).fill(readItem));
    return items && arrayValue(items, to);
  };
}

/** Null unless there is one item for each reader and every item is read. */
function readItems(items: readonly string[] | null, readers: readonly TextReader[]): Value[] | null {
  if (items?.length !== readers.length) return null;
  const texts = items.map(unquoteItem);
  const values = texts.map((text, at) => (text === null ? null : readers[at]!(text)));
  return values.some((value, at) => value === null && texts[at] !== null) ? null : values;
}
