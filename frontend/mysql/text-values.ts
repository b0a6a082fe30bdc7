import type { Column } from '../../core/columns/column.ts';
import { valueAt } from '../../core/columns/values.ts';
import { FLOAT_TEXT_BYTES, writeFloat } from '../../core/text/float-digits.ts';
import { formatValue } from '../../core/text/format.ts';
import { tickDigits } from '../../core/types.ts';
import type { ByteSink } from '../replies/byte-sink.ts';
import { jsonWriter, type ValueWriter } from '../replies/json-values.ts';
import { Moments } from './moments.ts';
import type { PacketWriter } from './packet-writer.ts';

const [SPACE, COMMA, HYPHEN, POINT, DIGIT_ZERO, COLON] = [32, 44, 45, 46, 48, 58];

/** Writes a value that is not NULL as its length and its text. */
export function textWriter(column: Column, out: PacketWriter): ValueWriter {
  const { type, values, offsets } = column;
  if (type.kind === 'string' || type.kind === 'bytes')
    return (row) =>
      out.count(offsets[row + 1]! - offsets[row]!).raw(values as Uint8Array, offsets[row], offsets[row + 1]);
  const write = bareWriter(column, out);
  return (row) => {
    const start = out.beginCounted();
    write(row);
    out.endCounted(start);
  };
}

function bareWriter(column: Column, out: PacketWriter): ValueWriter {
  const { type, values } = column;
  const formatted: ValueWriter = (row) => out.ascii(formatValue(valueAt(column, row), type));
  switch (type.kind) {
    case 'boolean':
      return (row) => out.byte(DIGIT_ZERO + (values[row] as number));
    case 'float':
      return (row) => writeFloats(out, values as Float32Array, row, row + 1);
    case 'double':
      return (row) => out.ascii(String(values[row]));
    case 'decimal':
      return formatted;
    case 'timestamp':
      return tickDigits(type) === 6 ? momentWriter(column, out, formatted) : formatted;
    case 'date':
    case 'time':
      return momentWriter(column, out, formatted);
    default:
      return nestedWriter(column, out);
  }
}

function momentWriter(column: Column, out: PacketWriter, formatted: ValueWriter): ValueWriter {
  const { type } = column;
  const moment = new Moments(column);
  return (row) => {
    if (!moment.read(row)) return formatted(row);
    if (type.kind !== 'time') {
      writeDigits(out, moment.year, 4);
      writeDigits(out, moment.month, 2, HYPHEN);
      writeDigits(out, moment.day, 2, HYPHEN);
    }
    if (type.kind === 'date') return;
    writeDigits(out, moment.hour, 2, type.kind === 'time' ? 0 : SPACE);
    writeDigits(out, moment.minute, 2, COLON);
    writeDigits(out, moment.second, 2, COLON);
    const precision = type.kind === 'timestamp' ? type.precision : moment.micros > 0 ? 3 : 0;
    if (precision === 0) return;
    writeDigits(out, moment.micros, 6, POINT);
    out.length -= 6 - precision;
  };
}

function writeDigits(out: PacketWriter, value: number, width: number, separator = 0): void {
  out.reserve(width + 1);
  const { bytes } = out;
  if (separator) bytes[out.length++] = separator;
  for (let place = out.length + width - 1, rest = value; place >= out.length; place--, rest = (rest / 10) | 0)
    bytes[place] = DIGIT_ZERO + (rest % 10);
  out.length += width;
}

function writeFloats(out: ByteSink, values: Float32Array, start: number, end: number): void {
  out.reserve((end - start) * (FLOAT_TEXT_BYTES + 2));
  const { bytes } = out;
  let filled = out.length;
  for (let at = start; at < end; at++) {
    if (at > start) {
      bytes[filled++] = COMMA;
      bytes[filled++] = SPACE;
    }
    filled = writeFloat(values[at]!, bytes, filled);
  }
  out.length = filled;
}

/** An array has a space after each comma, as in Doris. All else is JSON. */
export function nestedWriter(column: Column, out: ByteSink): ValueWriter {
  if (column.type.kind !== 'array') return jsonWriter(column, out);
  const { nulls, offsets } = column;
  const items = column.children[0]!;
  const floats = items.values instanceof Float32Array && items.nulls === null ? items.values : null;
  const writeItem = nestedWriter(items, out);
  return (row) => {
    if (nulls?.[row]) return out.ascii('null');
    out.ascii('[');
    if (floats) writeFloats(out, floats, offsets[row]!, offsets[row + 1]!);
    else {
      for (let item = offsets[row]!; item < offsets[row + 1]!; item++) {
        if (item > offsets[row]!) out.ascii(', ');
        writeItem(item);
      }
    }
    out.ascii(']');
  };
}
