import { type Column, layoutOf } from '../../core/columns/column.ts';
import { wordsOf } from '../../core/columns/select.ts';
import { bytesAt, valueAt } from '../../core/columns/values.ts';
import { FLOAT_TEXT_BYTES, writeFloat } from '../../core/text/float-digits.ts';
import { formatValue } from '../../core/text/format.ts';
import { bufferOf } from '../../lake-reader/formats/bytes.ts';
import { ByteSink } from './byte-sink.ts';

/** Appends one row of a column. */
export type ValueWriter = (row: number) => void;

const QUOTE = 34;
const COMMA = 44;
const BACKSLASH = 92;

export function jsonWriter(column: Column, sink: ByteSink): ValueWriter {
  const { nulls } = column;
  const write = presentWriter(column, sink);
  return nulls === null ? write : (row) => (nulls[row] ? sink.ascii('null') : write(row));
}

/** Writes the columns as an array, or as an object if they have names. */
export function jsonRowWriter(columns: readonly Column[], sink: ByteSink, names?: readonly string[]): ValueWriter {
  const writers = columns.map((column) => jsonWriter(column, sink));
  // As Latin-1 text a name's UTF-8 bytes pass through `ascii` unchanged.
  const labels = columns.map(
    (_, at) => `${at > 0 ? ',' : ''}${names ? Buffer.from(`${JSON.stringify(names[at])}:`).toString('latin1') : ''}`,
  );
  const [open, close] = names ? ['{', '}'] : ['[', ']'];
  return (row) => {
    sink.ascii(open);
    for (let at = 0; at < writers.length; at++) {
      sink.ascii(labels[at]!);
      writers[at]!(row);
    }
    sink.ascii(close);
  };
}

function presentWriter(column: Column, sink: ByteSink): ValueWriter {
  const { type, values, offsets, children } = column;
  switch (type.kind) {
    case 'boolean':
      return (row) => sink.ascii(values[row] ? 'true' : 'false');
    case 'tinyint':
    case 'smallint':
    case 'int':
      return (row) => writeInteger(values[row] as number, sink);
    case 'bigint': {
      const words = wordsOf(values);
      return (row) => {
        const value = words[2 * row + 1]! * 2 ** 32 + (words[2 * row]! >>> 0);
        if (Number.isSafeInteger(value)) writeInteger(value, sink);
        else sink.ascii(String(values[row]));
      };
    }
    case 'float':
      return (row) => writeFloats(values as Float32Array, row, row + 1, sink);
    case 'double':
      return (row) => sink.ascii(Number.isFinite(values[row]) ? String(values[row]) : `"${values[row]}"`);
    case 'string':
      return (row) => writeString(values as Uint8Array, offsets[row]!, offsets[row + 1]!, sink);
    case 'bytes':
      return (row) => sink.text(`"${bufferOf(bytesAt(column, row)).toString('base64')}"`);
    case 'array':
      return spanWriter(column, sink, '[', ']', itemsWriter(children[0]!, sink));
    case 'map':
      return spanWriter(column, sink, '{', '}', eachItem(entryWriter(children[0]!, sink), sink));
    case 'row':
      return jsonRowWriter(
        children,
        sink,
        type.fields.map((field) => field.name),
      );
    default:
      return (row) => sink.ascii(`"${formatValue(valueAt(column, row), type)}"`);
  }
}

type ItemsWriter = (start: number, end: number) => void;

function spanWriter(
  { offsets }: Column,
  sink: ByteSink,
  open: string,
  close: string,
  writeItems: ItemsWriter,
): ValueWriter {
  return (row) => {
    sink.ascii(open);
    writeItems(offsets[row]!, offsets[row + 1]!);
    sink.ascii(close);
  };
}

function itemsWriter(items: Column, sink: ByteSink): ItemsWriter {
  const { values } = items;
  if (values instanceof Float32Array && items.nulls === null)
    return (start, end) => writeFloats(values, start, end, sink);
  return eachItem(jsonWriter(items, sink), sink);
}

function eachItem(write: ValueWriter, sink: ByteSink): ItemsWriter {
  return (start, end) => {
    for (let item = start; item < end; item++) {
      if (item > start) sink.byte(COMMA);
      write(item);
    }
  };
}

function entryWriter(entries: Column, sink: ByteSink): ValueWriter {
  const [keys, values] = entries.children as [Column, Column];
  const writeValue = jsonWriter(values, sink);
  return (entry) => {
    sink.text(`${JSON.stringify(plainText(keys, entry) ?? 'null')}:`);
    writeValue(entry);
  };
}

/** A value's text where JSON's quoting does not apply: a map's key or a CSV cell. */
export function plainText(column: Column, row: number): string | null {
  const value = valueAt(column, row);
  if (value === null) return null;
  return column.type.kind === 'bytes'
    ? bufferOf(value as Uint8Array).toString('base64')
    : formatValue(value, column.type);
}

/** The text of each cell of a column, with nested values as JSON. */
export function textReader(column: Column): (row: number) => string | null {
  if (['fixed', 'bytes'].includes(layoutOf(column.type))) return (row) => plainText(column, row);
  const sink = new ByteSink();
  const write = jsonWriter(column, sink);
  return (row) => {
    if (column.nulls?.[row]) return null;
    sink.length = 0;
    write(row);
    return sink.bytes.toString('utf8', 0, sink.length);
  };
}

function writeInteger(value: number, sink: ByteSink): void {
  sink.reserve(17);
  const { bytes } = sink;
  if (value < 0) bytes[sink.length++] = 45;
  let rest = Math.abs(value);
  const start = sink.length++;
  for (let bound = 10; bound <= rest; bound *= 10) sink.length++;
  for (let place = sink.length - 1; place >= start; place--) {
    const tens = Math.floor(rest / 10);
    bytes[place] = 48 + (rest - tens * 10);
    rest = tens;
  }
}

export function writeFloats(values: Float32Array, start: number, end: number, sink: ByteSink): void {
  sink.reserve((end - start) * (FLOAT_TEXT_BYTES + 1));
  const { bytes } = sink;
  let filled = sink.length;
  for (let at = start; at < end; at++) {
    const value = values[at]!;
    if (at > start) bytes[filled++] = COMMA;
    filled = Number.isFinite(value) ? writeFloat(value, bytes, filled) : filled + bytes.write(`"${value}"`, filled);
  }
  sink.length = filled;
}

const ESCAPES = Array.from({ length: BACKSLASH + 1 }, (_, byte) =>
  JSON.stringify(String.fromCharCode(byte)).slice(1, -1),
);

function writeString(text: Uint8Array, start: number, end: number, sink: ByteSink): void {
  sink.reserve(6 * (end - start) + 2);
  const { bytes } = sink;
  let filled = sink.length;
  bytes[filled++] = QUOTE;
  for (let at = start; at < end; at++) {
    const byte = text[at]!;
    if (byte >= 32 && byte !== QUOTE && byte !== BACKSLASH) bytes[filled++] = byte;
    else filled += bytes.write(ESCAPES[byte]!, filled, 'latin1');
  }
  bytes[filled++] = QUOTE;
  sink.length = filled;
}
