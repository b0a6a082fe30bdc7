import { createReadStream } from 'node:fs';
import { GrebeError, messageOf } from '../../core/errors.ts';
import type { Printer } from './printer.ts';
import { placedInScript, StatementSplitter, type TypedStatement } from './statements.ts';

export type Script = Readonly<{ execute?: string; file?: string }>;

/** As for a program that SIGINT has ended. */
const INTERRUPTED_STATUS = 130;

/** Runs each statement as soon as it has arrived, stops at the first error, and gives the exit status. */
export async function runScript(printer: Printer, script: Script): Promise<number> {
  for await (const statement of statementsOf(script)) {
    const cancel = new AbortController();
    const interrupted = (): void => cancel.abort(new GrebeError('CANCELLED', 'Interrupted.'));
    // The first Ctrl-C lets a write clean up. A second one ends the process.
    process.once('SIGINT', interrupted);
    const wasInterrupted = (): boolean => !process.listeners('SIGINT').includes(interrupted);
    try {
      await printer.run({ sql: statement.sql }, cancel, statement.ending === '\\G' ? 'vertical' : undefined);
      if (wasInterrupted()) return INTERRUPTED_STATUS;
    } catch (error) {
      if (wasInterrupted()) return INTERRUPTED_STATUS;
      throw placedInScript(error, statement);
    } finally {
      process.off('SIGINT', interrupted);
    }
  }
  return 0;
}

async function* statementsOf({ execute, file }: Script): AsyncIterable<TypedStatement> {
  const splitter = new StatementSplitter();
  for await (const text of execute === undefined ? textOf(file) : [execute]) yield* splitter.push(text);
  yield* splitter.end();
}

async function* textOf(file: string | undefined): AsyncIterable<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  try {
    for await (const chunk of file === undefined ? process.stdin : createReadStream(file))
      yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    const problem = `Cannot read ${file ?? 'standard input'}: ${messageOf(error)}.`;
    throw new GrebeError('INVALID_ARGUMENT', `${problem} Give a UTF-8 file of SQL.`);
  }
}
