import Papa from 'papaparse';
import { batchBytes } from '../../core/columns/batch.ts';
import { KiB } from '../../core/limits.ts';
import { type Result, resultColumns } from '../result.ts';
import { textReader } from './json-values.ts';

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
    const cells = resultColumns(result, batch).map(textReader);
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
