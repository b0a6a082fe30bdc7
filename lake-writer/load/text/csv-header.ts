import Papa from 'papaparse';
import { parseDouble } from '../../../core/text/parse.ts';
import { decodeName, type NamedSink, type RowSink } from './read-text.ts';
import { misfit } from './value-parser.ts';

export type Dialect = Readonly<{ delimiter: string; newline: '\n' | '\r' }>;

const DELIMITERS = [',', '\t', ';', '|'];

/** Excel's way to name the delimiter, on a line above the header. */
export const DELIMITER_LINE = /^"?sep=(.)"?\r?\n/;

/** The header decides, since the commas in a vector outnumber any delimiter. `text` has a character for each byte. */
export function dialectOf(text: string, rows: RowSink): Dialect {
  const header = /^[^\r\n]*/.exec(text.trimStart())![0];
  const newline = /^[^\r\n]*\r[^\r\n]/.test(text) ? '\r' : '\n';
  const scored = DELIMITERS.map((delimiter) => {
    const names = Papa.parse<string[]>(header, { delimiter }).data[0] ?? [];
    const known = names.filter((name) => rows.knows?.(String(Buffer.from(name, 'latin1')))).length;
    return { delimiter, known, count: names.length };
  });
  const [best] = scored.sort((a, b) => b.known - a.known || b.count - a.count);
  return { delimiter: DELIMITER_LINE.exec(text)?.[1] ?? best!.delimiter, newline };
}

export const HEADER_FIRST = 'The first line must name the columns.';

/** A spreadsheet may add cells without a name on the right. They have no column, and must stay empty. */
export function columnsOfHeader(cells: readonly string[], rows: RowSink): NamedSink[] {
  const names = cells.map((cell) => decodeName(Buffer.from(cell, 'latin1')).trim());
  while (names.at(-1) === '') names.pop();
  if (names.includes('')) {
    const remedy = 'Name it, or leave it out, as index=False does in pandas.';
    throw misfit(`column ${names.indexOf('') + 1} has no name. ${remedy}`);
  }
  const value = names.find(
    (name) => !rows.knows?.(name) && (name.startsWith('[') || (/\d/.test(name) && parseDouble(name) !== null)),
  );
  if (value !== undefined) throw misfit(`'${value.slice(0, 40)}' is a value, not a name. ${HEADER_FIRST}`);
  const columns = names.map((name) => rows.column(name));
  const repeated = columns.find((column, at) => columns.indexOf(column) !== at);
  if (repeated) throw misfit(`two columns are named ${repeated.name}. Remove one.`);
  return columns;
}
