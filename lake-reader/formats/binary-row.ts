import { GrebeError } from '../../core/errors.ts';
import { type SqlType, tickDigits, typeName, type Value } from '../../core/types.ts';
import { bufferOf, section, signedBigEndian, viewOf } from './bytes.ts';

// Paimon's BinaryRow as manifests hold it: a big-endian field count, then the little-endian row. The row is a header
// (one byte of row kind, one NULL bit a field), an 8-byte slot for each field, and the values too long for their slots.

const ARITY_BYTES = 4;
const INLINE_FLAG = 0x80;
const COMPACT_DECIMAL_DIGITS = 18;
const COMPACT_TIMESTAMP_DIGITS = 3;

function headerBytes(arity: number): number {
  return Math.floor((arity + 71) / 64) * 8;
}

export function decodeBinaryRow(stored: Uint8Array, types: readonly SqlType[]): Value[] {
  const arity = viewOf(stored).getInt32(0);
  if (arity !== types.length) throw new Error(`a row has ${arity} fields where ${types.length} are expected`);
  const row = stored.subarray(ARITY_BYTES);
  return types.map((type, field) => {
    const isNull = (viewOf(row).getUint8(1 + (field >> 3)) >> (field & 7)) & 1;
    return isNull ? null : readField(row, headerBytes(arity) + 8 * field, type);
  });
}

function readField(row: Uint8Array, slot: number, type: SqlType): Value {
  const view = viewOf(row);
  switch (type.kind) {
    case 'boolean':
      return view.getUint8(slot) !== 0;
    case 'tinyint':
      return view.getInt8(slot);
    case 'smallint':
      return view.getInt16(slot, true);
    case 'int':
    case 'date':
    case 'time':
      return view.getInt32(slot, true);
    case 'bigint':
      return view.getBigInt64(slot, true);
    case 'float':
      return view.getFloat32(slot, true);
    case 'double':
      return view.getFloat64(slot, true);
    case 'string':
      return bufferOf(readBytes(row, slot)).toString();
    case 'bytes':
      return new Uint8Array(readBytes(row, slot));
    case 'decimal':
      return type.precision <= COMPACT_DECIMAL_DIGITS
        ? view.getBigInt64(slot, true)
        : signedBigEndian(readBytes(row, slot));
    case 'timestamp': {
      const compact = type.precision <= COMPACT_TIMESTAMP_DIGITS;
      const milliseconds = view.getBigInt64(compact ? slot : view.getUint32(slot + 4, true), true);
      const nanoseconds = compact ? 0n : BigInt(view.getUint32(slot, true));
      return tickDigits(type) === 9
        ? milliseconds * 1_000_000n + nanoseconds
        : milliseconds * 1000n + nanoseconds / 1000n;
    }
    default:
      throw new GrebeError('UNSUPPORTED', `A key or partition column of type ${typeName(type)} is not supported.`);
  }
}

function readBytes(row: Uint8Array, slot: number): Uint8Array {
  const view = viewOf(row);
  const last = view.getUint8(slot + 7);
  return last & INLINE_FLAG
    ? section(row, slot, last - INLINE_FLAG)
    : section(row, view.getUint32(slot + 4, true), view.getUint32(slot, true));
}
