import type { SchemaElement } from 'hyparquet';
import { allocateValues, type Column, fixedColumn, type NumberArray, writeDecimal } from '../../core/columns/column.ts';
import { bytesAt } from '../../core/columns/values.ts';
import { GrebeError } from '../../core/errors.ts';
import { type SqlType, type TimestampType, tickDigits, typeName } from '../../core/types.ts';
import { signedBigEndian, viewOf } from '../formats/bytes.ts';
import type { Leaf } from './shape.ts';

/** The stored kinds that each SQL type can be read from. */
const STORED_AS: Partial<Record<SqlType['kind'], readonly SqlType['kind'][]>> = {
  tinyint: ['int'],
  smallint: ['int'],
  date: ['int'],
  time: ['int'],
  string: ['bytes'],
  decimal: ['int', 'bigint', 'bytes'],
  timestamp: ['bigint', 'bytes'],
};

/** Turns values as Parquet stores them, with no NULLs among them, into the leaf's SQL type. */
export function toLogical(stored: Column, { type, element, path }: Leaf): Column {
  if (!(STORED_AS[type.kind] ?? [type.kind]).includes(stored.type.kind)) {
    throw new Error(`column ${path.join('.')} holds ${element.type} where its schema says ${typeName(type)}`);
  }
  switch (type.kind) {
    case 'tinyint':
    case 'smallint': {
      const narrow = allocateValues(type, stored.length) as NumberArray;
      narrow.set(stored.values as Int32Array);
      return fixedColumn(type, narrow);
    }
    case 'decimal': {
      const words = allocateValues(type, stored.length) as BigInt64Array;
      for (let row = 0; row < stored.length; row++) {
        writeDecimal(
          words,
          row,
          stored.type.kind === 'bytes' ? signedBigEndian(bytesAt(stored, row)) : BigInt(stored.values[row]!),
        );
      }
      return fixedColumn(type, words);
    }
    case 'timestamp':
      return toTimestamps(stored, type, element);
    default:
      return { ...stored, type };
  }
}

/** The digits of a second that an INT64 or INT96 timestamp counts in. */
export function storedDigits({ type, logical_type, converted_type }: SchemaElement): 3 | 6 | 9 {
  const unit = logical_type?.type === 'TIMESTAMP' ? logical_type.unit : converted_type;
  if (type === 'INT96' || unit === 'NANOS') return 9;
  return unit === 'MICROS' || unit === 'TIMESTAMP_MICROS' ? 6 : 3;
}

export const JULIAN_DAY_OF_1970 = 2_440_588;
export const NANOSECONDS_PER_DAY = 86_400_000_000_000n;

function toTimestamps(stored: Column, type: TimestampType, element: SchemaElement): Column {
  const shift = tickDigits(type) - storedDigits(element);
  if (shift === 0 && element.type === 'INT64') return { ...stored, type };
  const factor = 10n ** BigInt(Math.abs(shift));
  const view = viewOf(stored.values as Uint8Array);
  const ticks = new BigInt64Array(stored.length);
  for (let row = 0; row < stored.length; row++) {
    const count =
      element.type === 'INT96'
        ? BigInt(view.getInt32(12 * row + 8, true) - JULIAN_DAY_OF_1970) * NANOSECONDS_PER_DAY +
          view.getBigInt64(12 * row, true)
        : view.getBigInt64(8 * row, true);
    const exact = shift >= 0 ? count * factor : (count - (((count % factor) + factor) % factor)) / factor;
    ticks[row] = exact;
    if (ticks[row] !== exact) {
      const problem = `Column ${element.name} holds a ${typeName(type)} outside the years 1677 to 2262`;
      throw new GrebeError('UNSUPPORTED', `${problem}. Store such values as TIMESTAMP(6), or leave the column out.`);
    }
  }
  return fixedColumn(type, ticks);
}
