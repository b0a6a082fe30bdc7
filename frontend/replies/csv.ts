import Papa from 'papaparse';
import { batchBytes } from '../../core/columns/batch.ts';
import { type Column, layoutOf } from '../../core/columns/column.ts';
import { KiB } from '../../core/limits.ts';
import { type Result, resultColumns } from '../result.ts';
import { ByteSink } from './byte-sink.ts';
import { jsonWriter, plainText } from './json-values.ts';

const ROWS_PER_CHUNK = 1000;
/** Of columns. Wide rows come in smaller chunks, so that other requests get their turn. */
const BYTES_PER_CHUNK = 32 * KiB;

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. A negative number is no formula. */
const FORMULA = /^(?!-(\d+(\.\d+)?(e[+-]?\d+)?|Infinity)$)[=+\-@\t\r]/;
/** Quotes tell these two strings from NULL. */
const DIALECT = { escapeFormulae: FORMULA, quotes: (value: unknown) => value === '' || value === '\\N', newline: '\n' };

export async function* csvReply(result: Result): AsyncIterable<Uint8Array> {
  yield lines([result.columns.map((column) => column.name)]);
  for await (const batch of result.batches) {
    const cells = resultColumns(result, batch).map(cellReader);
    const step = Math.min(ROWS_PER_CHUNK, Math.ceil((batch.rowCount * BYTES_PER_CHUNK) / batchBytes(batch)));
    for (let start = 0; start < batch.rowCount; start += step) {
      const length = Math.min(step, batch.rowCount - start);
      yield lines(Array.from({ length }, (_, at) => cells.map((cell) => cell(start + at))));
    }
  }
}

function lines(rows: (string | null)[][]): Uint8Array {
  return Buffer.from(`${Papa.unparse(rows, DIALECT)}\n`);
}

/** Nested values are written as JSON. */
function cellReader(column: Column): (row: number) => string | null {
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
