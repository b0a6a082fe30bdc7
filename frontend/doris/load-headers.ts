import type { IncomingHttpHeaders } from 'node:http';
import { GrebeError } from '../../core/errors.ts';
import { parseBoolean } from '../../core/text/parse.ts';
import type { Input } from '../../lake-writer/load/input.ts';
import type { TargetColumn } from '../../lake-writer/target.ts';
import { UTC_NAMES } from '../mysql/variables.ts';
import { delimitedParser } from './delimited.ts';
import { jsonParser } from './json-objects.ts';

/** Headers that would change what is stored, with the values that do not. The others only tune Doris. */
const REFUSED: Readonly<Record<string, RegExp | null>> = {
  compress_type: /^(plain|gz)$/i,
  delete: null,
  'function_column.sequence_col': null,
  hidden_columns: null,
  json_root: /^\$$/,
  merge_type: /^append$/i,
  negative: /^false$/i,
  partial_columns: /^false$/i,
  partitions: null,
  sql: null,
  temporary_partitions: null,
  timezone: UTC_NAMES,
  two_phase_commit: /^false$/i,
  unique_key_update_mode: /^upsert$/i,
  where: null,
};

/** By CSV format, the lines before its rows. Doris skips them, and matches cells to columns by position. */
const HEADER_LINES: ReadonlyMap<string, number> = new Map([
  ['csv', 0],
  ['csv_with_names', 1],
  ['csv_with_names_and_types', 2],
]);

function unsupported(feature: string): GrebeError {
  const remedy = 'Load the rows as they are into another table, then use INSERT .. SELECT.';
  return new GrebeError('UNSUPPORTED', `Grebe's Stream Load does not support ${feature}. ${remedy}`);
}

function badHeader(name: string, expected: string): GrebeError {
  return new GrebeError('BAD_REQUEST', `The header ${name} is not ${expected}. Correct it.`);
}

/** The options of a Stream Load. */
export class LoadHeaders {
  readonly #headers: IncomingHttpHeaders;

  constructor(headers: IncomingHttpHeaders) {
    this.#headers = headers;
  }

  /** Undefined if it is empty. Node reads a header's bytes as Latin-1. */
  text(name: string): string | undefined {
    return String(Buffer.from(String(this.#headers[name] ?? ''), 'latin1')) || undefined;
  }

  count(name: string): number {
    const text = this.text(name) ?? '0';
    if (/^\d+$/.test(text)) return Number(text);
    throw badHeader(name, 'a whole number');
  }

  #flag(name: string): boolean {
    const isOn = parseBoolean(this.text(name) ?? 'false');
    if (isOn === null) throw badHeader(name, 'true or false');
    return isOn;
  }

  /** Written as it is, with `\t`, `\r` and `\n`, or as `\x` and hexadecimal digits. */
  #separator(name: string, byDefault: string): Buffer {
    const text = this.text(name) ?? byDefault;
    if (/^(\\x([\da-f]{2})+)+$/i.test(text)) return Buffer.from(text.replace(/\\x/gi, ''), 'hex');
    if (/^\\x/i.test(text)) throw badHeader(name, 'pairs of hexadecimal digits after \\x');
    return Buffer.from(text.replace(/\\[trn]/g, (written) => JSON.parse(`"${written}"`)));
  }

  #byte(name: string): number | null {
    const bytes = this.#separator(name, '');
    if (bytes.length > 1) throw badHeader(name, 'one ASCII character');
    return bytes[0] ?? null;
  }

  refuseUnsupported(): void {
    for (const [name, harmless] of Object.entries(REFUSED)) {
      const value = this.text(name);
      if (value !== undefined && !harmless?.test(value)) throw unsupported(`the header ${name}: ${value}`);
    }
  }

  columns(): string[] | undefined {
    const text = this.text('columns');
    if (text?.includes('=')) throw unsupported('expressions in the header columns');
    return text?.split(',').map((name) => name.trim().replace(/^`(.*)`$/, '$1'));
  }

  /** The keys that `jsonpaths` names. */
  #jsonKeys(): string[] | undefined {
    const text = this.text('jsonpaths');
    if (text === undefined) return undefined;
    if (!/^\[\s*("\$\.[^"\\.[*]+"\s*(,(?!\s*\])\s*|(?=\])))+\]$/.test(text))
      throw unsupported('jsonpaths other than a list of top-level keys, such as ["$.id", "$.name"]');
    return (JSON.parse(text) as string[]).map((path) => path.slice('$.'.length));
  }

  /** How the body is read. */
  reading(target: readonly TargetColumn[]): Omit<Input, 'source'> {
    const format = (this.text('format') ?? 'csv').toLowerCase();
    const listed = this.columns();
    const columns = listed ?? target.map(({ name }) => name);
    if (format === 'parquet' || format === 'arrow') {
      if (listed) throw unsupported(`the header columns with ${format}, whose columns match by name`);
      return { format };
    }
    if (format === 'json') {
      const keys = this.#jsonKeys() ?? listed;
      if (keys && keys.length !== columns.length)
        throw badHeader('jsonpaths', `one path for each of ${columns.length} columns`);
      if (keys && new Set(keys).size < keys.length) throw unsupported('a key that fills two columns');
      const chosen = keys?.map((name, at) => ({ name, column: columns[at]! }));
      const layout = this.#flag('strip_outer_array') ? 'array' : this.#flag('read_json_by_line') ? 'lines' : 'objects';
      return { format: 'ndjson', parser: jsonParser(layout, chosen) };
    }
    const headerLines = HEADER_LINES.get(format);
    if (headerLines === undefined) throw unsupported(`the format ${format}`);
    const parser = delimitedParser({
      columns,
      separator: this.#separator('column_separator', '\t'),
      lineEnd: this.#separator('line_delimiter', '\n'),
      enclose: this.#byte('enclose'),
      escape: this.#byte('escape'),
      skippedLines: headerLines || this.count('skip_lines'),
      trimsQuotes: this.#flag('trim_double_quotes'),
      isEmptyNull: this.#flag('empty_field_as_null'),
    });
    return { format: 'csv', parser };
  }
}
