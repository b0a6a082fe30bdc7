import { randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { GrebeError } from '../../core/errors.ts';
import { parseJson } from '../../core/text/json.ts';
import type { Connection, Statement } from '../client/connection.ts';
import type { JsonReply } from '../client/table.ts';

/** Stands for the session's own database in SQL, results and errors, since its name differs on every run. */
const OWN_DATABASE = '__DB__';

/** Runs a statement after those before it, so that SET and USE carry over. */
export type Session = (sql: string) => Promise<JsonReply | GrebeError>;

/** Gives `work` a new database, and drops it afterwards. */
export async function withSession<Result>(
  connection: Connection,
  settings: object,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  const database = `slt_${randomBytes(8).toString('hex')}`;
  const send = async (statement: Statement): Promise<string> =>
    text((await connection.send(statement, 'application/json')).body);
  let state: Omit<Statement, 'sql'> = { database, settings };
  const session: Session = async (sql) => {
    try {
      const body = await send({ ...state, sql: sql.replaceAll(OWN_DATABASE, database) });
      const reply = parseJson(body.replaceAll(database, OWN_DATABASE)) as JsonReply;
      if (reply.settings)
        state = { database: reply.database?.replaceAll(OWN_DATABASE, database), settings: reply.settings };
      return reply;
    } catch (error) {
      if (!(error instanceof GrebeError)) throw error;
      return new GrebeError(error.code, error.message.replaceAll(database, OWN_DATABASE));
    }
  };
  // Without IF NOT EXISTS, so that the database that is dropped is never someone else's.
  await send({ sql: `CREATE DATABASE ${database}`, settings });
  return work(session).finally(() => send({ sql: `DROP DATABASE IF EXISTS ${database} CASCADE` }));
}
