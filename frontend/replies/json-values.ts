import { type Column, layoutOf } from '../../core/columns/column.ts';
import { bytesAt, valueAt } from '../../core/columns/values.ts';
import { formatValue } from '../../core/text/format.ts';
import { bufferOf } from '../../lake-reader/formats/bytes.ts';
import { ByteSink } from './byte-sink.ts';
import { writeFloatList } from './float-list.ts';
import { scalarWriter, type ValueWriter } from './scalar-text.ts';

export type { ValueWriter };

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
    case 'tinyint':
    case 'smallint':
    case 'int':
    case 'bigint':
      return scalarWriter(column, sink);
    case 'float':
    case 'double': {
      const bare = scalarWriter(column, sink);
      const quoted = quotedWriter(bare, sink);
      return (row) => (Number.isFinite(values[row]) ? bare(row) : quoted(row));
    }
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
      return quotedWriter(scalarWriter(column, sink), sink);
  }
}

function quotedWriter(write: ValueWriter, sink: ByteSink): ValueWriter {
  return (row) => {
    sink.byte(QUOTE);
    write(row);
    sink.byte(QUOTE);
  };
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
    return (start, end) => writeFloatList(values, start, end, sink);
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

/** A value's text where JSON's quoting does not apply: a map's key, or bytes in a cell. */
function plainText(column: Column, row: number): string | null {
  const value = valueAt(column, row);
  if (value === null) return null;
  return column.type.kind === 'bytes'
    ? bufferOf(value as Uint8Array).toString('base64')
    : formatValue(value, column.type);
}

/** The text of each cell of a column, with nested values as JSON. */
export function textReader(column: Column): (row: number) => string | null {
  const { type, nulls, values, offsets } = column;
  if (type.kind === 'bytes') return (row) => plainText(column, row);
  if (type.kind === 'string') {
    const text = bufferOf(values);
    return (row) => (nulls?.[row] ? null : text.toString('utf8', offsets[row], offsets[row + 1]));
  }
  const sink = new ByteSink();
  const write = layoutOf(type) === 'fixed' ? scalarWriter(column, sink) : jsonWriter(column, sink);
  return (row) => {
    if (nulls?.[row]) return null;
    sink.length = 0;
    write(row);
    return sink.bytes.toString('utf8', 0, sink.length);
  };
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
