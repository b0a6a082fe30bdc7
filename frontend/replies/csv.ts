import { type Column, layoutOf } from '../../core/columns/column.ts';
import { columnOf } from '../../core/columns/values.ts';
import { KiB } from '../../core/limits.ts';
import { STRING } from '../../core/types.ts';
import { type Result, resultColumns } from '../result.ts';
import { ByteSink } from './byte-sink.ts';
import { jsonWriter, textReader } from './json-values.ts';
import { scalarWriter, type ValueWriter } from './scalar-text.ts';

const CHUNK_BYTES = 64 * KiB;
const [NEWLINE, SPACE, QUOTE, COMMA] = [10, 32, 34, 44];

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. A negative number is no formula. */
const FORMULA = /^(?!-(\d+(\.\d+)?(e[+-]?\d+)?|Infinity)$)[=+\-@\t\r]/;
/** Quotes tell the first two from NULL. */
const NEEDS_QUOTES = /^(\\N)?$|[\r\n",\ufeff]|^ | $/;

/** The bytes that may lead to either of those: anywhere in a text, or as its first. */
const [INSIDE, AT_START] = [1, 2];
const SUSPECT = new Uint8Array(256);
for (const byte of Buffer.from('=+-@\t \\')) SUSPECT[byte] = AT_START;
for (const byte of Buffer.from('\r\n",\xef', 'latin1')) SUSPECT[byte] = INSIDE;

export async function* csvReply(result: Result): AsyncIterable<Uint8Array> {
  const sink = new ByteSink();
  lineWriter(
    result.columns.map(({ name }) => columnOf(STRING, [name])),
    sink,
  )(0);
  yield sink.take();
  for await (const batch of result.batches) {
    const writeLine = lineWriter(resultColumns(result, batch), sink);
    for (let row = 0; row < batch.rowCount; row++) {
      writeLine(row);
      if (sink.length >= CHUNK_BYTES) yield sink.take();
    }
  }
  yield sink.take();
}

function lineWriter(columns: readonly Column[], sink: ByteSink): ValueWriter {
  const writers = columns.map((column) => cellWriter(column, sink));
  return (row) => {
    for (let at = 0; at < writers.length; at++) {
      if (at > 0) sink.byte(COMMA);
      if (!columns[at]!.nulls?.[row]) writers[at]!(row);
    }
    sink.byte(NEWLINE);
  };
}

function cellWriter(column: Column, sink: ByteSink): ValueWriter {
  const { type, values, offsets } = column;
  if (layoutOf(type) === 'fixed') return scalarWriter(column, sink);
  const read = textReader(column);
  const writeWithCare: ValueWriter = (row) => sink.text(cellOf(read(row)!));
  if (type.kind === 'string')
    return (row) =>
      void (copyPlain(values as Uint8Array, offsets[row]!, offsets[row + 1]!, sink) || writeWithCare(row));
  if (type.kind === 'bytes') return writeWithCare;
  // A vector's JSON is written in place, since it has commas but no quotes to double.
  const writeJson = jsonWriter(column, sink);
  return (row) => {
    const start = sink.length;
    sink.byte(QUOTE);
    writeJson(row);
    const json = sink.bytes.subarray(start + 1, sink.length);
    if (json.includes(COMMA) && !json.includes(QUOTE)) return sink.byte(QUOTE);
    sink.length = start;
    sink.text(cellOf(json.toString()));
  };
}

function cellOf(text: string): string {
  const isFormula = FORMULA.test(text);
  return isFormula || NEEDS_QUOTES.test(text) ? `"${isFormula ? "'" : ''}${text.replaceAll('"', '""')}"` : text;
}

/** Writes nothing, and gives false, if the text may need quotes. */
function copyPlain(text: Uint8Array, start: number, end: number, sink: ByteSink): boolean {
  if (start === end || SUSPECT[text[start]!] !== 0 || text[end - 1] === SPACE) return false;
  sink.reserve(end - start);
  const { bytes } = sink;
  let filled = sink.length;
  for (let at = start; at < end; at++) {
    const byte = text[at]!;
    if (SUSPECT[byte] === INSIDE) return false;
    bytes[filled++] = byte;
  }
  sink.length = filled;
  return true;
}
