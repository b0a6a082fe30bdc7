import { GrebeError } from '../../core/errors.ts';
import type { JsonReply } from '../client/connection.ts';
import { compareRows } from './compare.ts';
import { type ExpectedRows, SEPARATOR, type TestRecord } from './records.ts';
import { hashLine, printValue, sortRows } from './values.ts';

/** Replaces a file's lines from `start` up to `end`. */
export type Edit = Readonly<{ start: number; end: number; lines: readonly string[] }>;

/** `fix` makes the record pass, where only its expected output is wrong. */
export type Failure = Readonly<{ problem: string; diff?: readonly string[]; fix?: Edit }>;

/** The first result under each label in a file. */
export type Labels = Map<string, Readonly<{ hash: string; line: number }>>;

export function judge(record: TestRecord, outcome: JsonReply | GrebeError, labels: Labels): Failure | null {
  const { expects, header } = record;
  if (outcome instanceof GrebeError) {
    const error = `${outcome.code}: ${outcome.message}`;
    if (expects.kind !== 'error') return { problem: `The statement failed. ${error}` };
    // A fault of the server is no refusal of the statement, so a record must ask for it by its code.
    const isRefusal = outcome.status < 500 || expects.pattern.source.includes(outcome.code);
    if (isRefusal && expects.pattern.test(error) && error.includes(expects.contains)) return null;
    return { problem: `The error is not the expected one. ${error}` };
  }
  switch (expects.kind) {
    case 'ok':
      return null;
    case 'error':
      return { problem: 'The statement succeeded, but an error was expected.' };
    case 'count': {
      const count = outcome.stats.affectedRows ?? outcome.rows.length;
      if (count === expects.rows) return null;
      const fix = { start: header, end: header + 1, lines: [`statement count ${count}`] };
      return { problem: `The row count is ${count}, but ${expects.rows} was expected.`, fix };
    }
    case 'rows':
      return judgeRows(record, expects, outcome, labels);
  }
}

function judgeRows(record: TestRecord, expects: ExpectedRows, reply: JsonReply, labels: Labels): Failure | null {
  const { types, sort, label } = expects;
  if (reply.columns.length !== types.length)
    return { problem: `The column count is ${reply.columns.length}, but the type letters are ${types}.` };
  const printed = reply.rows.map((row) => row.map((value, at) => printValue(value, types[at]!)));
  const rows = sortRows(printed, sort);
  if (label !== undefined) {
    const hash = hashLine(rows);
    const first = labels.get(label);
    if (!first) labels.set(label, { hash, line: record.header + 1 });
    else if (first.hash !== hash) return { problem: `The result differs from that of ${label} at line ${first.line}.` };
    if (!expects.lines?.length) return null;
  }
  const mismatch = compareRows(expects, rows);
  if (!mismatch) return null;
  const fix = { start: record.sqlEnd, end: record.end, lines: [SEPARATOR, ...mismatch.rewritten] };
  return { problem: 'The result differs (- expected, + actual).', diff: mismatch.diff, fix };
}
