import { diffArrays } from 'diff';
import { type ExpectedRows, isComment } from './records.ts';
import { HASH_LINE, hashLine, type Rows } from './values.ts';

/** In an expected line, this stands for any text. */
const WILDCARD = '<slt:ignore>';

/** How the rows differ from the expected lines, and the lines that would make the record pass. */
export type Mismatch = Readonly<{ diff: readonly string[]; rewritten: readonly string[] }>;

export function compareRows({ lines, hashThreshold }: ExpectedRows, rows: Rows): Mismatch | null {
  const values = rows.flat();
  const width = rows[0]?.length ?? 1;
  // A value may itself begin with the comment sign.
  const comments = values.some(isComment) ? [] : (lines ?? []).filter(isComment);
  const expected = (lines ?? []).filter((line) => !comments.includes(line));
  const layouts = {
    hash: { actual: [hashLine(rows)], matches: lineMatches },
    values: { actual: values, matches: lineMatches },
    rows: { actual: rows.map((row) => row.join(' ')), matches: width > 1 ? rowMatches : lineMatches },
  };
  const passes = Object.values(layouts).some(
    ({ actual, matches }) =>
      actual.length === expected.length && expected.every((line, at) => matches(line, actual[at]!)),
  );
  if (passes) return null;

  const hashes = hashThreshold > 0 ? values.length > hashThreshold : HASH_LINE.test(expected[0] ?? '');
  const hasValuePerLine = expected.some((line) => line.trim().split(/\s+/).length < width && !line.includes(WILDCARD));
  const { actual, matches } = layouts[hashes ? 'hash' : hasValuePerLine ? 'values' : 'rows'];
  const diff: string[] = [];
  const rewritten: string[] = [];
  let read = 0;
  for (const { added, removed, count, value } of diffArrays(expected, actual, { comparator: matches })) {
    // Lines that still match stay as they were written, wildcards included.
    const shown = added ? value : expected.slice(read, read + count);
    if (!added) read += count;
    for (const line of shown) {
      diff.push(`${added ? '+' : removed ? '-' : ' '} ${line}`);
      if (!removed) rewritten.push(line);
    }
  }
  return { diff, rewritten: [...rewritten, ...comments] };
}

/** Indentation counts, since it is the shape of a plan. */
function lineMatches(expected: string, actual: string): boolean {
  if (!expected.includes(WILDCARD)) return expected.trimEnd() === actual.trimEnd();
  const literal = (part: string): string => part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return new RegExp(`^${expected.trimEnd().split(WILDCARD).map(literal).join('.*')}$`).test(actual.trimEnd());
}

/** Tabs or any number of spaces may part a row's values. */
function rowMatches(expected: string, actual: string): boolean {
  const spaced = (line: string): string => line.trim().replace(/\s+/g, ' ');
  return lineMatches(spaced(expected), spaced(actual));
}
