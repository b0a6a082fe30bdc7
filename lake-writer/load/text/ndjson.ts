import { LIMITS } from '../../../core/limits.ts';
import { type Input, rowTooLong } from '../input.ts';
import { textBlocks } from './decode.ts';
import { byNameBytes } from './nested-builders.ts';
import { type NamedSink, placed, type RowSink } from './read-text.ts';
import { END, type MemberSink, misfit, OPEN_BRACE, OPEN_BRACKET, ValueParser } from './value-parser.ts';

const NEWLINE = 10;
const BYTE_ORDER_MARK = 0xefbbbf;
const ONE_A_LINE = 'Write one object a line, as jq -c does.';

/** One JSON object a line. Blank lines are passed over. */
export async function* parseNdjson(input: Input, rows: RowSink): AsyncIterable<void> {
  const parser = new ValueParser();
  const columnOf = byNameBytes((name) => rows.column(name));
  let line = 0;
  let column: NamedSink | undefined;
  const members: MemberSink = {
    sinkOf(bytes, start, end) {
      column = undefined;
      column = columnOf(bytes, start, end);
      rows.claim(column);
      return column.sink;
    },
  };

  const parseLine = (bytes: Buffer, start: number, end: number): void => {
    line++;
    if (end - start > LIMITS.loadedRowBytes) throw rowTooLong(input, `Line ${line}`, ONE_A_LINE);
    // Files that were joined keep their byte-order marks.
    const marked = bytes[start] === 0xef && end - start >= 3 && bytes.readUIntBE(start, 3) === BYTE_ORDER_MARK;
    parser.reset(bytes, marked ? start + 3 : start, end);
    try {
      column = undefined;
      const first = parser.peek();
      if (first === END) return;
      if (first === OPEN_BRACKET) throw misfit("it begins a JSON array. Write one object a line, as jq -c '.[]' does.");
      if (first !== OPEN_BRACE) throw parser.expected('an object');
      parser.members(members);
      column = undefined;
      parser.requireEnd();
      rows.endRow(line);
    } catch (error) {
      throw placed(input, error, line, column);
    }
  };

  /** The pieces of a line that no block has ended yet. */
  let unended: Buffer[] = [];
  const parseUnended = (): void => {
    const whole = Buffer.concat(unended);
    unended = [];
    parseLine(whole, 0, whole.length);
  };
  for await (const block of textBlocks(input)) {
    let start = 0;
    for (let end = block.indexOf(NEWLINE); end >= 0; start = end + 1, end = block.indexOf(NEWLINE, start)) {
      if (unended.length === 0) parseLine(block, start, end);
      else {
        unended.push(block.subarray(0, end));
        parseUnended();
      }
    }
    unended.push(block.subarray(start));
    if (unended.reduce((sum, piece) => sum + piece.length, 0) > LIMITS.loadedRowBytes) parseUnended();
    yield;
  }
  parseUnended();
  yield;
}
