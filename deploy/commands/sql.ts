import { type ConnectionOptions, openConnection } from '../client/open.ts';
import { Session } from '../client/session.ts';
import type { OutputFormat } from '../shell/formats.ts';
import { isOutputClosed, Printer } from '../shell/printer.ts';
import { runScript, type Script } from '../shell/script.ts';

export type SqlOptions = ConnectionOptions &
  Script &
  Readonly<{ database?: string; format: OutputFormat; history: string }>;

/** As for a program that SIGPIPE has ended. */
const CLOSED_PIPE_STATUS = 141;

/** Runs a script, or prompts for statements if there is only a terminal to read. */
export async function sql(options: SqlOptions): Promise<void> {
  const { target, database, format, execute, file, history } = options;
  const connection = await openConnection(options);
  const session = new Session(connection, { database });
  try {
    if (execute !== undefined || file !== undefined || !process.stdin.isTTY) {
      const remarks = process.stdout.isTTY ? process.stderr : undefined;
      process.exitCode = await runScript(new Printer(session, format, remarks), options);
      return;
    }
    // A wrong URL, password or database shows now, not after the first statement has been typed.
    const { batches } = await session.execute({ sql: 'SHOW TABLES' });
    for await (const _ of batches);
    const screen = process.stdout.isTTY ? process.stdout : process.stderr;
    screen.write(`Grebe on ${target instanceof URL ? target.origin : target}. End a statement with ; or type help.\n`);
    const { Shell } = await import('../shell/interactive.ts');
    await new Shell(new Printer(session, format, screen), screen, history).run();
  } catch (error) {
    if (!isOutputClosed(error)) throw error;
    process.exitCode = CLOSED_PIPE_STATUS;
  } finally {
    await connection.close();
  }
}
