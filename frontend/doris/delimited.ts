import { LIMITS } from '../../core/limits.ts';
import { errorAt, type Input, rowTooLong } from '../../lake-writer/load/input.ts';
import { textBlocks } from '../../lake-writer/load/text/decode.ts';
import { type NamedSink, placed, type RowSink, type TextParser } from '../../lake-writer/load/text/read-text.ts';
import { misfit, type Sink } from '../../lake-writer/load/text/value-parser.ts';

/** Doris's CSV is not RFC 4180: it has no header, any separators, and quotes only if `enclose` names one. */
export type Delimited = Readonly<{
  /** By position. The cells of one that the table lacks are skipped. */
  columns: readonly string[];
  separator: Buffer;
  lineEnd: Buffer;
  enclose: number | null;
  escape: number | null;
  skippedLines: number;
  trimsQuotes: boolean;
  isEmptyNull: boolean;
}>;

const [NEWLINE, RETURN, QUOTE, BACKSLASH, CAPITAL_N] = [10, 13, 34, 92, 78];
const CHECK_SEPARATORS = 'Check column_separator, line_delimiter and enclose.';

export function delimitedParser(dialect: Delimited): TextParser {
  return async function* (input, rows) {
    const reader = new DelimitedReader(input, rows, dialect);
    let rest: Buffer = Buffer.alloc(0);
    for await (const block of textBlocks(input)) {
      rest = reader.parse(Buffer.concat([rest, block]));
      if (rest.length > LIMITS.loadedRowBytes) throw rowTooLong(input, `Line ${reader.line}`, CHECK_SEPARATORS);
      yield;
    }
    if (reader.parse(Buffer.concat([rest, dialect.lineEnd])).length > 0)
      throw errorAt(input, `Line ${reader.line}`, `an enclosed cell is never closed. ${CHECK_SEPARATORS}`);
    yield;
  };
}

class DelimitedReader {
  line = 1;
  readonly #input: Input;
  readonly #rows: RowSink;
  readonly #dialect: Delimited;
  readonly #columns: readonly (NamedSink | null)[];
  /** Where each cell of the current row starts and ends. Those past the columns are only counted. */
  readonly #bounds: Int32Array;
  #cellCount = 0;

  constructor(input: Input, rows: RowSink, dialect: Delimited) {
    this.#input = input;
    this.#rows = rows;
    this.#dialect = dialect;
    this.#columns = dialect.columns.map((name) => (rows.knows!(name) ? rows.column(name) : null));
    this.#bounds = new Int32Array(2 * dialect.columns.length);
    if (!this.#columns.some(Boolean)) throw misfit("The header columns names none of the table's. Correct it.");
  }

  /** Takes the whole rows, and returns the rest. */
  parse(bytes: Buffer): Buffer {
    let start = 0;
    for (let end = this.#findCells(bytes, 0); end >= 0; end = this.#findCells(bytes, start)) {
      const isBlank = this.#cellCount === 1 && this.#bounds[1] === start;
      if (this.line > this.#dialect.skippedLines && !isBlank) this.#addRow(bytes);
      this.line++;
      start = end;
    }
    return bytes.subarray(start);
  }

  /** Returns where the next row starts, or -1 if this one does not end in `bytes`. */
  #findCells(bytes: Buffer, rowStart: number): number {
    const { separator, lineEnd, enclose } = this.#dialect;
    const [separatorFirst, lineEndFirst] = [separator[0], lineEnd[0]];
    this.#cellCount = 0;
    for (let start = rowStart; ; ) {
      let at = bytes[start] === enclose ? this.#pastEnclosure(bytes, start) : start;
      for (; ; at++) {
        if (at >= bytes.length) return -1;
        const byte = bytes[at];
        if (byte === lineEndFirst && standsAt(bytes, at, lineEnd)) {
          this.#addBounds(start, byte === NEWLINE && at > start && bytes[at - 1] === RETURN ? at - 1 : at);
          return at + lineEnd.length;
        }
        if (byte === separatorFirst && standsAt(bytes, at, separator)) break;
      }
      this.#addBounds(start, at);
      start = at + separator.length;
    }
  }

  #addBounds(start: number, end: number): void {
    const cell = this.#cellCount++;
    if (cell >= this.#columns.length) return;
    this.#bounds[2 * cell] = start;
    this.#bounds[2 * cell + 1] = end;
  }

  /** Inside an enclosure, a doubled mark or one after `escape` stands for itself, and so does an escaped `escape`. */
  #isEscape(bytes: Buffer, at: number): boolean {
    const { enclose, escape: mark } = this.#dialect;
    return bytes[at + 1] === enclose
      ? bytes[at] === mark || bytes[at] === enclose
      : bytes[at] === mark && bytes[at + 1] === mark;
  }

  #pastEnclosure(bytes: Buffer, start: number): number {
    let at = start + 1;
    for (; at < bytes.length; at++) {
      if (this.#isEscape(bytes, at)) at++;
      else if (bytes[at] === this.#dialect.enclose) break;
    }
    return at + 1;
  }

  #addRow(bytes: Buffer): void {
    const columns = this.#columns;
    let column: NamedSink | undefined;
    try {
      if (this.#cellCount !== columns.length)
        throw misfit(`it has ${this.#cellCount} cells for ${columns.length} columns. ${CHECK_SEPARATORS}`);
      for (let at = 0; at < columns.length; at++) {
        column = columns[at] ?? undefined;
        if (!column) continue;
        this.#rows.claim(column);
        this.#addCell(column.sink, bytes, this.#bounds[2 * at]!, this.#bounds[2 * at + 1]!);
      }
    } catch (error) {
      throw placed(this.#input, error, this.line, column);
    }
    this.#rows.endRow(this.line);
  }

  #addCell(sink: Sink, bytes: Buffer, start: number, end: number): void {
    const { enclose, trimsQuotes, isEmptyNull } = this.#dialect;
    const length = end - start;
    if (length === 0 ? isEmptyNull : length === 2 && bytes[start] === BACKSLASH && bytes[start + 1] === CAPITAL_N)
      sink.addNull();
    else if (length > 0 && bytes[start] === enclose)
      sink.addScalar(bytes, start, this.#unescape(bytes, start, end), 'cell');
    else {
      const trimmed = trimsQuotes && length >= 2 && bytes[start] === QUOTE && bytes[end - 1] === QUOTE ? 1 : 0;
      sink.addScalar(bytes, start + trimmed, end - trimmed, 'cell');
    }
  }

  /** Moves the cell's own text to its start, and returns where that ends. */
  #unescape(bytes: Buffer, start: number, end: number): number {
    if (this.#pastEnclosure(bytes, start) !== end) throw misfit(`text follows an enclosed cell. ${CHECK_SEPARATORS}`);
    let filled = start;
    for (let at = start + 1; at < end - 1; at++) bytes[filled++] = bytes[this.#isEscape(bytes, at) ? ++at : at]!;
    return filled;
  }
}

function standsAt(bytes: Buffer, at: number, mark: Buffer): boolean {
  for (let offset = 1; offset < mark.length; offset++) if (bytes[at + offset] !== mark[offset]) return false;
  return true;
}
