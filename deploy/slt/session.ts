import { randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { GrebeError } from '../../core/errors.ts';
import { parseJson } from '../../core/text/json.ts';
import type { Connection, JsonReply } from '../client/connection.ts';
import { Session } from '../client/session.ts';

/** Stands for the session's own database in SQL, results and errors, since its name differs on every run. */
const OWN_DATABASE = '__DB__';

/** Runs a statement after those before it, so that SET and USE carry over. */
export type Run = (sql: string) => Promise<JsonReply | GrebeError>;

/** Gives `work` a new database, and drops it afterwards. */
export async function withSession<Result>(
  connection: Connection,
  settings: object,
  work: (run: Run) => Promise<Result>,
): Promise<Result> {
  const database = `slt_${randomBytes(8).toString('hex')}`;
  const session = new Session(connection, { database, settings });
  const run: Run = async (sql) => {
    try {
      const { body } = await session.send({ sql: sql.replaceAll(OWN_DATABASE, database) }, 'application/json');
      return parseJson((await text(body)).replaceAll(database, OWN_DATABASE)) as JsonReply;
    } catch (error) {
      if (!(error instanceof GrebeError)) throw error;
      return new GrebeError(error.code, error.message.replaceAll(database, OWN_DATABASE));
    }
  };
  // Without IF NOT EXISTS, so that the database that is dropped is never someone else's.
  await connection.execute({ sql: `CREATE DATABASE ${database}`, settings });
  return work(run).finally(() => connection.execute({ sql: `DROP DATABASE IF EXISTS ${database} CASCADE` }));
}
