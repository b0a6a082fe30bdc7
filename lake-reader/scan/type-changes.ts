import { type Column, childTypes, listColumn, nullColumn, structColumn } from '../../core/columns/column.ts';
import { columnOf, valuesOf } from '../../core/columns/values.ts';
import { castColumn } from '../../core/expressions/cast.ts';
import {
  fits,
  integerBits,
  isExact,
  isFloating,
  isInteger,
  powerOfTen,
  rescale,
} from '../../core/expressions/numbers.ts';
import { type SqlType, sameType, tickDigits, type Value } from '../../core/types.ts';
import { memberTypes, type StoredType, sqlTypeOf, storedTypeName } from '../formats/schema.ts';

// Paimon casts the values of older files as it reads them, by Java's rules and not by those of SQL's CAST.

export type Conversion = (column: Column) => Column;

export const UNCHANGED: Conversion = (column) => column;

/** Null for a change whose result Grebe cannot match. Nested fields are followed by id. */
export function conversionOf(older: StoredType, newer: StoredType): Conversion | null {
  const [from, to] = [sqlTypeOf(older), sqlTypeOf(newer)];
  if (!from || !to) return null;
  if (typeof older !== 'string' && typeof newer !== 'string') {
    if (from.kind !== to.kind) return null;
    return from.kind === 'row' ? rowConversion(older, newer, from, to) : listConversion(older, newer, from, to);
  }
  if (typeof older !== 'string' || typeof newer !== 'string') return null;
  if (storedTypeName(older) === storedTypeName(newer)) return UNCHANGED;
  if (to.kind === 'string' || to.kind === 'bytes') return textConversion(older, newer, from, to);
  if (widens(from, to)) return (column) => castColumn(column, to);
  return eachValue(to, scalarCast(from, to));
}

type Composite = Exclude<StoredType, string>;

function rowConversion(older: Composite, newer: Composite, from: SqlType, to: SqlType): Conversion | null {
  const sources = newer.fields!.map(({ id, type }) => {
    const position = older.fields!.findIndex((field) => field.id === id);
    return { position, convert: position < 0 ? UNCHANGED : conversionOf(older.fields![position]!.type, type) };
  });
  if (sources.some(({ convert }) => !convert)) return null;
  if (sameType(from, to) && sources.every(({ position, convert }, at) => position === at && convert === UNCHANGED))
    return UNCHANGED;
  return ({ length, children, nulls }) => {
    const fields = sources.map(({ position, convert }, at) =>
      position < 0 ? nullColumn(childTypes(to)[at]!, length) : convert!(children[position]!),
    );
    return structColumn(to, length, fields, nulls);
  };
}

function listConversion(older: Composite, newer: Composite, from: SqlType, to: SqlType): Conversion | null {
  if (storedTypeName(older) !== storedTypeName(newer) || older.length !== newer.length) return null;
  const members = memberTypes(newer).map((type, at) => conversionOf(memberTypes(older)[at]!, type));
  if (members.includes(null)) return null;
  if (members.every((convert) => convert === UNCHANGED)) return UNCHANGED;
  const ofEntries: Conversion = ({ length, children }) => {
    const parts = children.map((part, at) => (members[at] ?? UNCHANGED)(part));
    return structColumn(childTypes(to)[0]!, length, parts, null);
  };
  const ofItems = from.kind === 'map' ? ofEntries : members[0]!;
  return ({ offsets, children, nulls }) => listColumn(to, offsets, ofItems(children[0]!), nulls);
}

/** Values are cut to the declared length, and CHAR and BINARY are padded to it. */
function textConversion(older: string, newer: string, from: SqlType, to: SqlType): Conversion | null {
  const length = declaredLength(newer);
  const pads = /^(CHAR|BINARY)\b/.test(newer);
  if (sameType(from, to) && !pads && length >= declaredLength(older)) return UNCHANGED;
  if (to.kind === 'bytes') {
    const resized = (value: Value): Value => {
      const bytes = Buffer.from(value as Uint8Array);
      return Buffer.concat([bytes], pads ? length : Math.min(length, bytes.length));
    };
    return from.kind === 'bytes' || from.kind === 'string' ? eachValue(to, resized) : null;
  }
  if (from.kind !== 'string' && from.kind !== 'boolean' && !isInteger(from)) return null;
  return eachValue(to, (value) => {
    const characters = [...String(value)].slice(0, length);
    return characters.join('') + ' '.repeat(pads ? length - characters.length : 0);
  });
}

function declaredLength(type: string): number {
  return Number(/\d+/.exec(type) ?? Number.POSITIVE_INFINITY);
}

/** Whether every older value is kept exactly, so that SQL's CAST gives the same. */
function widens(from: SqlType, to: SqlType): boolean {
  if (from.kind === 'decimal' && to.kind === 'decimal')
    return to.scale >= from.scale && to.precision - to.scale >= from.precision - from.scale;
  if (to.kind === 'double') return from.kind === 'float' || (isInteger(from) && from.kind !== 'bigint');
  return isInteger(from) && isInteger(to) && integerBits(to) > integerBits(from);
}

type ScalarCast = (value: Value) => Value;

function eachValue(to: SqlType, cast: ScalarCast | null): Conversion | null {
  if (!cast) return null;
  const castOrNull = (value: Value): Value => (value === null ? null : cast(value));
  return (column) => columnOf(to, valuesOf(column).map(castOrNull));
}

function scalarCast(from: SqlType, to: SqlType): ScalarCast | null {
  if (isExact(from)) return exactCast(from, to);
  if (isFloating(from) && isFloating(to)) return (value) => value;
  if (isFloating(from) && isInteger(to)) return (value) => wrapped(saturated(value as number, to), to);
  return timeCast(from, to);
}

function exactCast(from: SqlType, to: SqlType): ScalarCast | null {
  const scale = from.kind === 'decimal' ? from.scale : 0;
  if (isInteger(to)) return (value) => wrapped(BigInt(value as bigint) / powerOfTen(scale), to);
  if (to.kind === 'decimal') {
    return (value) => {
      const unscaled = rescale(BigInt(value as bigint), scale, to.scale);
      return fits(unscaled, to) ? unscaled : null;
    };
  }
  // Java rounds a BIGINT to a FLOAT in one step, and through a double it would be rounded twice.
  if (!isFloating(to) || (from.kind === 'bigint' && to.kind === 'float')) return null;
  return (value) => Number(`${value}e-${scale}`);
}

/** Java keeps the low bits of an integer that does not fit. */
function wrapped(integer: bigint, to: SqlType): Value {
  const low = BigInt.asIntN(integerBits(to), integer);
  return to.kind === 'bigint' ? low : Number(low);
}

/** Java clamps a float to a BIGINT, or to an INT on the way to any narrower type. */
function saturated(value: number, to: SqlType): bigint {
  const limit = to.kind === 'bigint' ? 2 ** 63 : 2 ** 31;
  if (value >= limit) return BigInt(limit) - 1n;
  return BigInt(Math.trunc(Math.max(value, -limit)) || 0);
}

const MICROSECONDS_PER_DAY = 86_400_000_000n;

/** Casts to or from a local time zone depend on the zone of the reader, so they are left out. */
function timeCast(from: SqlType, to: SqlType): ScalarCast | null {
  if (to.kind !== 'timestamp') return null;
  // Nanoseconds reach only from 1677 to 2262, which an older value may not keep to.
  if (from.kind === 'date' && !to.zoned && tickDigits(to) === 6)
    return (days) => BigInt(days as number) * MICROSECONDS_PER_DAY;
  if (from.kind !== 'timestamp' || from.zoned !== to.zoned || tickDigits(to) > tickDigits(from)) return null;
  if (from.precision <= to.precision) return (ticks) => ticks;
  const cut = (ticks: bigint): bigint => rescale(ticks, tickDigits(from), to.precision, 'floor');
  return (ticks) => rescale(cut(ticks as bigint), to.precision, tickDigits(to));
}
