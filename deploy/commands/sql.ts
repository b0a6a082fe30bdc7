import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { buffer, text } from 'node:stream/consumers';
import { GrebeError, messageOf } from '../../core/errors.ts';
import { parseJson } from '../../core/text/json.ts';
import type { Reply } from '../../frontend/replies/reply.ts';
import { splitStatements } from '../../frontend/sql/split.ts';
import type { Connection } from '../client/connection.ts';
import { formatTable, type JsonReply } from '../client/table.ts';

export type SqlOptions = Readonly<{
  /** A frontend, or a warehouse to open in this process. */
  target: URL | string;
  allowWarehouse?: readonly string[];
  execute?: string;
  file?: string;
  database?: string;
  format: 'table' | 'json' | 'csv';
  memory: number;
  threads?: number;
}>;

/** The reply to SET or USE is far shorter than this. */
const SESSION_REPLY_BYTES = 65_536;

/** Runs a script's statements in turn and stops at the first error. */
export async function sql(options: SqlOptions): Promise<void> {
  const script = options.execute ?? (await readScript(options.file));
  // A reader such as `head` may close the pipe.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));
  const connection = await connect(options);
  let session: Pick<JsonReply, 'database' | 'settings'> = { database: options.database };
  for (const statement of inPlace(script)) {
    const reply = await connection.send(
      { sql: statement, ...session },
      options.format === 'csv' ? 'text/csv' : 'application/json',
    );
    const whole = await print(reply, options.format);
    if (whole?.notice) console.error(whole.notice);
    if (whole?.settings) session = { database: whole.database, settings: whole.settings };
  }
  await connection.close();
}

export async function connect({
  target,
  ...options
}: Pick<SqlOptions, 'target' | 'allowWarehouse' | 'memory' | 'threads'>): Promise<Connection> {
  if (target instanceof URL) return new (await import('../client/remote.ts')).RemoteConnection(target);
  return (await import('../client/local.ts')).LocalConnection.open({ ...options, warehouse: target });
}

async function readScript(file: string | undefined): Promise<string> {
  if (file === undefined && process.stdin.isTTY) {
    throw new GrebeError('INVALID_ARGUMENT', 'There is no SQL to run. Give it with -e, with -f or on standard input.');
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(
      await (file === undefined ? buffer(process.stdin) : readFile(file)),
    );
  } catch (error) {
    throw new GrebeError(
      'INVALID_ARGUMENT',
      `Cannot read ${file ?? 'standard input'}: ${messageOf(error)}. Give a UTF-8 file of SQL.`,
    );
  }
}

/** The statements, each indented to where it stands in the script, so that an error gives the script's line and column. */
function* inPlace(script: string): Iterable<string> {
  let counted = 0;
  let lines = 0;
  for (const { text, start } of splitStatements(script)) {
    lines += script.slice(counted, start).split('\n').length - 1;
    counted = start;
    yield '\n'.repeat(lines) + ' '.repeat(start - script.lastIndexOf('\n', start) - 1) + text;
  }
}

/** Prints a reply. A short one is returned as well, since it may carry a new session. */
async function print({ mediaType, body }: Reply, format: SqlOptions['format']): Promise<JsonReply | undefined> {
  if (format === 'table') {
    const reply = parseJson(await text(body)) as JsonReply;
    process.stdout.write(formatTable(reply));
    return reply;
  }
  const printed = format === 'json' || mediaType === 'text/csv';
  const head: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size <= SESSION_REPLY_BYTES) head.push(chunk);
    if (printed && !process.stdout.write(chunk)) await once(process.stdout, 'drain');
  }
  if (format === 'json') process.stdout.write('\n');
  return mediaType === 'application/json' && size <= SESSION_REPLY_BYTES
    ? JSON.parse(String(Buffer.concat(head)))
    : undefined;
}
