import type { Column } from '../../core/columns/column.ts';
import { MiB } from '../../core/limits.ts';
import { textReader } from '../../frontend/replies/json-values.ts';
import { type Result, resultColumns } from '../../frontend/result.ts';
import { printable, printableLines } from './printable.ts';

const NUMERIC_KINDS = new Set(['tinyint', 'smallint', 'int', 'bigint', 'float', 'double', 'decimal']);
const SHOWN_ELEMENTS = 4;
const LONGEST_UNFOLDED = 16;
/** Widths come from this much of a result at a time, so that a long one streams. */
const PAGE = { rows: 1000, characters: 1 * MiB };
/** A longer value juts out, instead of padding every other row to its length. */
const WIDEST_COLUMN = 256;
const NOT_PLAIN = /[^ -~]/;

type Measure = (text: string) => number;

/** Slow to load and to run, so only for text that is not ASCII. */
async function measureFor(rows: readonly string[][]): Promise<Measure> {
  if (!rows.some((row) => row.some((cell) => NOT_PLAIN.test(cell)))) return (text) => text.length;
  const { default: stringWidth } = await import('string-width');
  return (text) => (NOT_PLAIN.test(text) ? stringWidth(text) : text.length);
}

/** An aligned table. Where later rows need wider columns, the heading is repeated. */
export async function* tableText(result: Result): AsyncIterable<string> {
  const heading = result.columns.map(({ name }) => printable(name));
  const widths = heading.map(() => 0);
  const alignsRight = result.columns.map(({ type }) => NUMERIC_KINDS.has(type.kind));
  let rule = '';
  let isEmpty = true;
  for await (const page of pagesOf(result, (column) => shown(foldingReader(column), printable))) {
    const rows = [heading, ...page];
    const measure = await measureFor(rows);
    const sizes = rows.map((row) => row.map(measure));
    for (const row of sizes)
      for (let at = 0; at < row.length; at++) widths[at] = Math.max(widths[at]!, Math.min(row[at]!, WIDEST_COLUMN));
    const line = (row: number): string => {
      let text = '|';
      for (let at = 0; at < widths.length; at++) {
        const padding = ' '.repeat(Math.max(0, widths[at]! - sizes[row]![at]!));
        text += alignsRight[at] && row > 0 ? ` ${padding}${rows[row]![at]} |` : ` ${rows[row]![at]}${padding} |`;
      }
      return `${text}\n`;
    };
    const needed = `+${widths.map((width) => '-'.repeat(width + 2)).join('+')}+\n`;
    let text = needed === rule ? '' : needed + line(0) + needed;
    rule = needed;
    for (let row = 1; row < rows.length; row++) text += line(row);
    isEmpty &&= page.length === 0;
    yield text;
  }
  if (!isEmpty) yield rule;
}

/** One line a value, with nothing folded. */
export async function* verticalText(result: Result): AsyncIterable<string> {
  const names = result.columns.map(({ name }) => printable(name));
  const measure = await measureFor([names]);
  const width = Math.max(...names.map(measure));
  const labels = names.map((name) => `${' '.repeat(width - measure(name))}${name}: `);
  // Further lines are indented, so that none can pass for another column or row.
  const indented = (text: string): string => printableLines(text).replaceAll('\n', `\n${' '.repeat(width + 2)}`);
  let number = 0;
  for await (const page of pagesOf(result, (column) => shown(textReader(column), indented))) {
    yield page.map((row) => `-- row ${++number}\n${row.map((cell, at) => `${labels[at]}${cell}\n`).join('')}`).join('');
  }
}

type Reader<Cell = string> = (row: number) => Cell;

/** At least one page, which may be empty. */
async function* pagesOf(result: Result, readerOf: (column: Column) => Reader): AsyncIterable<string[][]> {
  let page: string[][] = [];
  let characters = 0;
  for await (const batch of result.batches) {
    const readers = resultColumns(result, batch).map(readerOf);
    for (let row = 0; row < batch.rowCount; row++) {
      const cells = readers.map((read) => read(row));
      page.push(cells);
      for (const cell of cells) characters += cell.length;
      if (page.length < PAGE.rows && characters < PAGE.characters) continue;
      yield page;
      [page, characters] = [[], 0];
    }
  }
  yield page;
}

function shown(read: Reader<string | null>, asText: (text: string) => string): Reader {
  return (row) => {
    const text = read(row) ?? 'NULL';
    return NOT_PLAIN.test(text) ? asText(text) : text;
  };
}

function foldingReader(column: Column): Reader<string | null> {
  const { type, nulls, offsets, children } = column;
  const whole = textReader(column);
  if (type.kind !== 'array' || (type.element.kind !== 'float' && type.element.kind !== 'double')) return whole;
  const item = textReader(children[0]!);
  return (row) => {
    const [start, length] = [offsets[row]!, offsets[row + 1]! - offsets[row]!];
    if (nulls?.[row] || length <= LONGEST_UNFOLDED) return whole(row);
    let text = '[';
    for (let at = 0; at < SHOWN_ELEMENTS; at++) text += `${item(start + at) ?? 'null'}, `;
    return `${text}... ${length} values]`;
  };
}
