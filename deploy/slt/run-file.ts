import { readFile, writeFile } from 'node:fs/promises';
import { GrebeError, messageOf } from '../../core/errors.ts';
import type { Connection } from '../client/connection.ts';
import { type Edit, type Failure, judge, type Labels } from './judge.ts';
import { parseRecords, type TestRecord } from './records.ts';
import { withSession } from './session.ts';

export type RunOptions = Readonly<{ settings: object; rewrite: boolean; signal: AbortSignal }>;

/** `failures` are ready to print. */
export type FileOutcome = Readonly<{ passed: number; rewritten: number; failures: readonly string[] }>;

const SHOWN_DIFF_LINES = 200;

export async function runFile(connection: Connection, file: string, options: RunOptions): Promise<FileOutcome> {
  const { lines, encode } = await readLines(file);
  const records = parseRecords(file, lines);
  const labels: Labels = new Map();
  const failures: string[] = [];
  const edits: Edit[] = [];
  let passed = 0;
  await withSession(connection, options.settings, async (session) => {
    for (const record of records) {
      if (options.signal.aborted) return;
      const failure = judge(record, await session(record.sql), labels);
      if (!failure) passed++;
      else if (options.rewrite && failure.fix) edits.push(failure.fix);
      else {
        failures.push(describe(file, record, failure));
        // Later records depend on this statement, so their failures would only bury it.
        if (!failure.fix && ['ok', 'count'].includes(record.expects.kind)) return;
      }
    }
  });
  if (edits.length > 0) {
    const edited = edits.reduceRight(
      (all, edit) => all.slice(0, edit.start).concat(edit.lines, all.slice(edit.end)),
      lines,
    );
    await writeFile(file, encode(edited)).catch((error) => {
      throw new GrebeError('INVALID_ARGUMENT', `Cannot rewrite ${file}: ${messageOf(error)}. Check its permissions.`);
    });
  }
  return { passed, rewritten: edits.length, failures };
}

/** `encode` gives lines the file's own byte-order mark and line endings. */
async function readLines(file: string): Promise<{ lines: string[]; encode(lines: readonly string[]): string }> {
  try {
    const text = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(await readFile(file));
    const mark = text.startsWith('\uFEFF') ? '\uFEFF' : '';
    const ending = text.includes('\r\n') ? '\r\n' : '\n';
    return { lines: text.slice(mark.length).split(/\r?\n/), encode: (lines) => mark + lines.join(ending) };
  } catch (error) {
    throw new GrebeError('INVALID_ARGUMENT', `Cannot read ${file}: ${messageOf(error)}. Give a UTF-8 file.`);
  }
}

function describe(file: string, { header, sql }: TestRecord, { problem, diff = [] }: Failure): string {
  const shown = diff.length > SHOWN_DIFF_LINES ? diff.filter((line) => !line.startsWith(' ')) : diff;
  return [
    `${file}:${header + 1}: ${problem}`,
    ...sql.split('\n').map((line) => `    ${line}`),
    ...shown.slice(0, SHOWN_DIFF_LINES).map((line) => `  ${line}`),
    ...(shown.length > SHOWN_DIFF_LINES ? [`  ... and ${shown.length - SHOWN_DIFF_LINES} more lines`] : []),
  ].join('\n');
}
