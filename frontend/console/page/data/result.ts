import { firstWhere } from '../../../../core/binary-search.ts';
import { GiB } from '../../../../core/limits.ts';
import type { QueryStats, Session } from '../../../result.ts';
import type { ResultColumn } from './server.ts';

/** What a reply holds after its rows. */
export type Ending = Partial<Session> & Readonly<{ stats: QueryStats & { elapsedMs: number }; notice?: string }>;

/** More rows would make the grid taller than Firefox lets an element be. */
export const MOST_ROWS = 500_000;
const MOST_BYTES = 1 * GiB;

const QUOTE = 34;
const COMMA = 44;
const BACKSLASH = 92;
/** Without bit 5, `{` and `}` are `[` and `]`. */
const CASE_BIT = 32;
const OPEN = 91;
const CLOSE = 93;
/** The reply, its rows, a row. */
const CELL_DEPTH = 3;

/** Of a JSON string that may be cut inside an escape. */
const WHOLE_CHARACTERS = /^(?:[^\\]|\\u\w{4}|\\[^u])*/;

const utf8 = new TextDecoder();

/**
 * A JSON reply, kept as the bytes that came and the places of its cells. Only what is shown gets parsed, so rows are
 * there as they arrive, a vector costs no objects, and an integer keeps its digits.
 */
export class Result {
  columns: readonly ResultColumn[] = [];
  rowCount = 0;
  readonly #chunks: Uint8Array[] = [];
  readonly #chunkStarts: number[] = [];
  #length = 0;
  /** For each row: its opening bracket, its commas and its closing bracket. */
  readonly #marks: number[] = [];
  #part: 'columns' | 'rows' | 'ending' = 'columns';
  #lists = 0;
  #rowsEnd = 0;
  #depth = 0;
  #inString = false;
  /** 1 if the last chunk ended on a backslash. */
  #skip = 0;

  get isFull(): boolean {
    const bytes = this.#length + this.#marks.length * Float64Array.BYTES_PER_ELEMENT;
    return this.#part === 'rows' && (this.#marks.length > MOST_ROWS * (this.columns.length + 1) || bytes > MOST_BYTES);
  }

  add(chunk: Uint8Array): void {
    const start = this.#length;
    this.#chunks.push(chunk);
    this.#chunkStarts.push(start);
    this.#length += chunk.length;
    let depth = this.#depth;
    let inString = this.#inString;
    let at = this.#skip;
    for (; at < chunk.length; at++) {
      const byte = chunk[at]!;
      if (inString) {
        if (byte === BACKSLASH) at++;
        else if (byte === QUOTE) inString = false;
      } else if (byte === QUOTE) inString = true;
      else if (byte === COMMA) {
        if (depth === CELL_DEPTH) this.#mark(start + at);
      } else if ((byte & ~CASE_BIT) === OPEN) {
        if (++depth === CELL_DEPTH) this.#mark(start + at);
        else if (depth === CELL_DEPTH - 1 && ++this.#lists === 2) this.#beginRows(start + at);
      } else if ((byte & ~CASE_BIT) === CLOSE) {
        if (depth-- === CELL_DEPTH) this.#mark(start + at);
        else if (depth === 1 && this.#part === 'rows') this.#endRows(start + at);
      }
    }
    this.#depth = depth;
    this.#inString = inString;
    this.#skip = at - chunk.length;
    this.rowCount = Math.min(MOST_ROWS, Math.floor(this.#marks.length / (this.columns.length + 1)));
  }

  #mark(place: number): void {
    if (this.#part === 'rows') this.#marks.push(place);
  }

  #beginRows(place: number): void {
    this.columns = JSON.parse(`${this.#text(0, place)}[]}`).columns;
    this.#part = 'rows';
  }

  #endRows(place: number): void {
    this.#rowsEnd = place + 1;
    this.#part = 'ending';
  }

  /** Whether rows came that `rowCount` leaves out. */
  get hasMore(): boolean {
    return this.#part === 'rows' || this.#marks.length > this.rowCount * (this.columns.length + 1);
  }

  /** Throws unless the whole reply has come. */
  ending(): Ending {
    return JSON.parse(`{"rows":null${this.#text(this.#rowsEnd, this.#length)}`);
  }

  /** A cell as the server wrote it. */
  json(row: number, column: number): string {
    return this.#text(...this.#span(row, column));
  }

  jsonBytes(row: number, column: number): number {
    const [start, end] = this.#span(row, column);
    return end - start;
  }

  #span(row: number, column: number): [start: number, end: number] {
    const mark = row * (this.columns.length + 1) + column;
    return [this.#marks[mark]! + 1, this.#marks[mark + 1]!];
  }

  /** A string without its quotes, and any other value as JSON. */
  text(row: number, column: number): string | null {
    const json = this.json(row, column);
    return json === 'null' ? null : json.startsWith('"') ? JSON.parse(json) : json;
  }

  /** Like `text`, but a longer cell is cut and ends in an ellipsis. What is left out costs nothing. */
  excerpt(row: number, column: number, mostBytes: number): string | null {
    const [start, end] = this.#span(row, column);
    if (end - start <= mostBytes) return this.text(row, column);
    const cut = this.#text(start, start + mostBytes).replace(/\ufffd$/, '');
    return `${cut.startsWith('"') ? JSON.parse(`${WHOLE_CHARACTERS.exec(cut)![0]}"`) : cut}…`;
  }

  records<Row>(): Row[] {
    const record = (_: unknown, row: number): Row =>
      Object.fromEntries(this.columns.map(({ name }, column) => [name, JSON.parse(this.json(row, column))])) as Row;
    return Array.from({ length: this.rowCount }, record);
  }

  #text(start: number, end: number): string {
    const starts = this.#chunkStarts;
    let text = '';
    for (let at = firstWhere(0, starts.length, (each) => starts[each]! > start) - 1; starts[at]! < end; at++) {
      const piece = this.#chunks[at]!.subarray(Math.max(0, start - starts[at]!), end - starts[at]!);
      text += utf8.decode(piece, { stream: starts[at + 1]! < end });
    }
    return text;
  }
}
