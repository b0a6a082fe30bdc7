import type { Column } from '../../core/columns/column.ts';
import { wordsOf } from '../../core/columns/select.ts';
import { columnOf } from '../../core/columns/values.ts';
import { GrebeError } from '../../core/errors.ts';
import { type SqlType, type TimestampType, tickDigits, typeName, type Value } from '../../core/types.ts';
import { bufferOf, section, signedBigEndian, viewOf } from './bytes.ts';

// Paimon's BinaryRow as manifests hold it: a big-endian field count, then the little-endian row. The row is a header
// (one byte of row kind, one NULL bit a field), an 8-byte slot for each field, and the values too long for their slots.

const ARITY_BYTES = 4;
const INLINE_FLAG = 0x80;
const COMPACT_DECIMAL_DIGITS = 18;
const COMPACT_TIMESTAMP_DIGITS = 3;
const INLINE_BYTES = 7;
const WIDE_DECIMAL_WORDS = 4;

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
      throw unsupportedType(type);
  }
}

function readBytes(row: Uint8Array, slot: number): Uint8Array {
  const view = viewOf(row);
  const last = view.getUint8(slot + 7);
  return last & INLINE_FLAG
    ? section(row, slot, last - INLINE_FLAG)
    : section(row, view.getUint32(slot + 4, true), view.getUint32(slot, true));
}

function unsupportedType(type: SqlType): GrebeError {
  return new GrebeError('UNSUPPORTED', `A key or partition column of type ${typeName(type)} is not supported.`);
}

/** A column of any type may be NULL, as the bounds of a nested column are in statistics. */
export function encodeBinaryRow(values: readonly Value[], types: readonly SqlType[]): Buffer {
  const writer = new BinaryRowWriter(types.map((type, field) => columnOf(type, [values[field]!])));
  writer.write(0);
  return writer.stored();
}

/** Fills a field's slot, which is the two words from `slot`, from a row that is not NULL. */
type FieldWriter = (out: BinaryRowWriter, slot: number, row: number) => void;

/** Lays out one row of some columns at a time in a reused buffer. Equal values give equal bytes, padding included. */
export class BinaryRowWriter {
  /** The row is the first `length` of these. */
  words: Int32Array;
  bytes: Uint8Array;
  length = 0;
  readonly #columns: readonly Column[];
  readonly #fields: readonly FieldWriter[];
  readonly #headerWords: number;

  constructor(columns: readonly Column[]) {
    this.#columns = columns;
    this.#fields = columns.map(fieldWriter);
    this.#headerWords = headerBytes(columns.length) / 4;
    this.words = new Int32Array(this.#headerWords + 2 * columns.length);
    this.bytes = new Uint8Array(this.words.buffer);
  }

  write(row: number): void {
    const arity = this.#fields.length;
    this.length = 0;
    this.#append(this.#headerWords + 2 * arity);
    for (let field = 0; field < arity; field++) {
      const slot = this.#headerWords + 2 * field;
      const { nulls, type } = this.#columns[field]!;
      if (nulls === null || nulls[row] === 0) {
        this.#fields[field]!(this, slot, row);
        continue;
      }
      this.bytes[1 + (field >> 3)]! |= 1 << (field & 7);
      if (reservedWords(type) > 0) this.point(slot, reservedWords(type), 0);
    }
  }

  /** A copy of the row as manifests hold it. */
  stored(): Buffer {
    const stored = Buffer.allocUnsafe(ARITY_BYTES + 4 * this.length);
    stored.writeInt32BE(this.#fields.length);
    stored.set(this.bytes.subarray(0, 4 * this.length), ARITY_BYTES);
    return stored;
  }

  /** Adds `count` zeroed words that `slot` points at, with `low` in the slot's other half. Returns their byte offset. */
  point(slot: number, count: number, low: number): number {
    const offset = 4 * this.length;
    this.#append(count);
    this.words[slot] = low;
    this.words[slot + 1] = offset;
    return offset;
  }

  #append(count: number): void {
    const end = this.length + count;
    if (end > this.words.length) {
      const grown = new Int32Array(2 * end);
      grown.set(this.words);
      this.words = grown;
      this.bytes = new Uint8Array(grown.buffer);
    }
    const words = this.words;
    for (let at = this.length; at < end; at++) words[at] = 0;
    this.length = end;
  }
}

/** The room that a fixed-width type takes after the slots, even when NULL. */
function reservedWords(type: SqlType): number {
  if (type.kind === 'decimal') return type.precision > COMPACT_DECIMAL_DIGITS ? WIDE_DECIMAL_WORDS : 0;
  return type.kind === 'timestamp' && type.precision > COMPACT_TIMESTAMP_DIGITS ? 2 : 0;
}

function fieldWriter(column: Column): FieldWriter {
  const { type, values } = column;
  switch (type.kind) {
    case 'boolean':
    case 'tinyint':
    case 'smallint': {
      const unsigned = type.kind === 'smallint' ? 0xffff : 0xff;
      return (out, slot, row) => {
        out.words[slot] = (values[row] as number) & unsigned;
      };
    }
    case 'int':
    case 'date':
    case 'time':
    case 'float': {
      const source = wordsOf(values);
      return (out, slot, row) => {
        out.words[slot] = source[row]!;
      };
    }
    case 'bigint':
    case 'double':
      return longWriter(wordsOf(values), 2);
    case 'decimal':
      return reservedWords(type) === 0 ? longWriter(wordsOf(values), 4) : wideDecimalWriter(values as BigInt64Array);
    case 'timestamp':
      return timestampWriter(values as BigInt64Array, type);
    case 'string':
    case 'bytes':
      return bytesWriter(values as Uint8Array, column.offsets);
    default:
      return () => {
        throw unsupportedType(type);
      };
  }
}

function longWriter(source: Int32Array, stride: number): FieldWriter {
  return (out, slot, row) => {
    out.words[slot] = source[stride * row]!;
    out.words[slot + 1] = source[stride * row + 1]!;
  };
}

/** The shortest big-endian two's complement: the column's little-endian bytes reversed, less those that repeat the sign. */
function wideDecimalWriter(values: BigInt64Array): FieldWriter {
  const source = new Int8Array(values.buffer, values.byteOffset, values.byteLength);
  return (out, slot, row) => {
    const lowest = 16 * row;
    let highest = lowest + 15;
    while (highest > lowest && source[highest] === source[highest - 1]! >> 7) highest--;
    let to = out.point(slot, WIDE_DECIMAL_WORDS, highest - lowest + 1);
    for (let from = highest; from >= lowest; from--) out.bytes[to++] = source[from]!;
  };
}

function timestampWriter(ticks: BigInt64Array, type: TimestampType): FieldWriter {
  const nanosPerTick = 10 ** (9 - tickDigits(type));
  const ticksPerMilli = BigInt(1_000_000 / nanosPerTick);
  const wide = reservedWords(type) > 0;
  const parts = new BigInt64Array(2);
  const partWords = wordsOf(parts);
  return (out, slot, row) => {
    // Division rounds toward zero, and the part within the millisecond must not be negative.
    parts[1] = ((ticks[row]! % ticksPerMilli) + ticksPerMilli) % ticksPerMilli;
    parts[0] = (ticks[row]! - parts[1]) / ticksPerMilli;
    const at = wide ? out.point(slot, 2, partWords[2]! * nanosPerTick) / 4 : slot;
    out.words[at] = partWords[0]!;
    out.words[at + 1] = partWords[1]!;
  };
}

function bytesWriter(source: Uint8Array, offsets: Int32Array): FieldWriter {
  return (out, slot, row) => {
    const start = offsets[row]!;
    const length = offsets[row + 1]! - start;
    const inline = length <= INLINE_BYTES;
    const to = inline ? 4 * slot : out.point(slot, 2 * ((length + 7) >> 3), length);
    const bytes = out.bytes;
    for (let at = 0; at < length; at++) bytes[to + at] = source[start + at]!;
    if (inline) bytes[to + INLINE_BYTES] = INLINE_FLAG | length;
  };
}
