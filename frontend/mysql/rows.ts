import type { Column } from '../../core/columns/column.ts';
import { GrebeError } from '../../core/errors.ts';
import { bufferOf } from '../../lake-reader/formats/bytes.ts';
import type { ValueWriter } from '../replies/json-values.ts';
import { Moments } from '../replies/moments.ts';
import { wireType } from './columns.ts';
import type { PacketWriter } from './packet-writer.ts';
import { MARK, TYPE } from './protocol.ts';
import { textWriter } from './text-values.ts';

/** Gives what writes a row of these columns as a packet. */
export type RowFormat = (columns: readonly Column[], out: PacketWriter) => ValueWriter;

/** The rows of a query. */
export const textRows: RowFormat = (columns, out) => {
  const writers = columns.map((column) => textWriter(column, out));
  const nulls = columns.map((column) => column.nulls);
  return (row) => {
    out.begin();
    for (let at = 0; at < writers.length; at++) {
      if (nulls[at]?.[row]) out.byte(MARK.null);
      else writers[at]!(row);
    }
    out.end();
  };
};

/** A binary row begins with a zero byte, and then the first two bits of its NULL bitmap are unused. */
const FIRST_NULL_BIT = 10;

/** The rows of a prepared statement. */
export const binaryRows: RowFormat = (columns, out) => {
  const writers = columns.map((column) => binaryWriter(column, out));
  const nulls = columns.map((column) => column.nulls);
  const blankHead = new Uint8Array(Math.ceil((FIRST_NULL_BIT + columns.length) / 8));
  return (row) => {
    const head = out.begin().length;
    out.raw(blankHead);
    for (let at = 0, bit = FIRST_NULL_BIT; at < writers.length; at++, bit++) {
      if (nulls[at]?.[row]) out.bytes[head + (bit >> 3)]! |= 1 << (bit & 7);
      else writers[at]!(row);
    }
    out.end();
  };
};

function binaryWriter(column: Column, out: PacketWriter): ValueWriter {
  const [type] = wireType(column.type);
  if (type === TYPE.varString || type === TYPE.blob || type === TYPE.decimal) return textWriter(column, out);
  if (type === TYPE.date || type === TYPE.time || type === TYPE.dateTime) return momentWriter(column, type, out);
  // A number travels as a column holds it.
  const [bytes, width] = [bufferOf(column.values), column.values.BYTES_PER_ELEMENT];
  return (row) => out.raw(bytes, row * width, (row + 1) * width);
}

function momentWriter(column: Column, type: number, out: PacketWriter): ValueWriter {
  const moment = new Moments(column);
  return (row) => {
    if (!moment.read(row)) {
      const problem = `The year ${moment.year} does not fit MySQL's dates.`;
      throw new GrebeError('UNSUPPORTED', `${problem} CAST the column to STRING.`);
    }
    const start = out.beginCounted();
    // A time has a sign and a count of days where the others have a date.
    if (type === TYPE.time) out.integer(0, 1).integer(0, 4);
    else out.integer(moment.year, 2).integer(moment.month, 1).integer(moment.day, 1);
    if (type !== TYPE.date) out.integer(moment.hour, 1).integer(moment.minute, 1).integer(moment.second, 1);
    if (moment.micros > 0) out.integer(moment.micros, 4);
    out.endCounted(start);
  };
}
