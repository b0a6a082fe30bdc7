import { stringify } from 'lossless-json';
import stringWidth from 'string-width';

export type JsonReply = Readonly<{
  columns: readonly Readonly<{ name: string; type: string }>[];
  rows: readonly (readonly unknown[])[];
  stats: Readonly<{ elapsedMs: number; affectedRows?: number }>;
  notice?: string;
  database?: string;
  settings?: object;
}>;

const NUMERIC_TYPE = /^(TINYINT|SMALLINT|INT|BIGINT|FLOAT|DOUBLE|DECIMAL)\b/;
const SHOWN_ELEMENTS = 4;

/** A reply as an aligned table with a row count beneath it. */
export function formatTable({ columns, rows, stats }: JsonReply): string {
  const elapsed = `(${stats.elapsedMs.toFixed(1)} ms)`;
  if (columns.length === 0)
    return `OK${stats.affectedRows === undefined ? '' : `, ${rowCount(stats.affectedRows)} affected`} ${elapsed}\n`;
  const header = columns.map((column) => printable(column.name));
  const body = rows.map((row) => row.map((value, at) => printable(cellText(value, columns[at]!.type))));
  const widths = header.map((name, at) =>
    body.reduce((widest, row) => Math.max(widest, stringWidth(row[at]!)), stringWidth(name)),
  );
  const line = (cells: readonly string[], alignsNumbers: boolean): string => {
    const padded = cells.map((cell, at) => {
      const padding = ' '.repeat(widths[at]! - stringWidth(cell));
      return alignsNumbers && NUMERIC_TYPE.test(columns[at]!.type) ? padding + cell : cell + padding;
    });
    return `| ${padded.join(' | ')} |`;
  };
  const rule = `+${widths.map((width) => '-'.repeat(width + 2)).join('+')}+`;
  const count = `${rowCount(rows.length)} ${elapsed}`;
  return `${[rule, line(header, false), rule, ...body.map((row) => line(row, true)), ...(rows.length > 0 ? [rule] : []), count].join('\n')}\n`;
}

function rowCount(count: number): string {
  return `${count} ${count === 1 ? 'row' : 'rows'}`;
}

function cellText(value: unknown, type: string): string {
  if (value === null) return 'NULL';
  if (Array.isArray(value) && /^(VECTOR|ARRAY)<FLOAT\b/.test(type) && value.length > 4 * SHOWN_ELEMENTS) {
    return `[${value.slice(0, SHOWN_ELEMENTS).join(', ')}, ... ${value.length} values]`;
  }
  return typeof value === 'object' ? stringify(value)! : String(value);
}

/** Stored text must not reach the terminal as control sequences. */
function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (control) =>
    control === '\n' ? '\\n' : `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
}
