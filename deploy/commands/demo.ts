import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import type { JsonReply } from '../client/connection.ts';
import { RemoteConnection } from '../client/remote.ts';
import { Session } from '../client/session.ts';
import { Printer } from '../shell/printer.ts';
import { serve } from './servers.ts';

const WORD = 'grebe';
const NEAREST =
  'SELECT word, cosine_distance_approximate(embedding, ?) AS distance, substring(gloss, 1, 60) AS gloss FROM demo.words ORDER BY distance LIMIT 6';

export async function demo(options: Readonly<{ port: number; memory: number }>): Promise<void> {
  const warehouse = mkdtempSync(join(tmpdir(), 'grebe-demo-'));
  process.once('exit', () => rmSync(warehouse, { recursive: true, force: true }));
  cpSync(join(dirname(createRequire(import.meta.url).resolve('#package')), 'deploy/demo/warehouse'), warehouse, {
    recursive: true,
  });
  const url = await serve({ ...options, warehouse, backends: 0 });

  const connection = new RemoteConnection(new URL(url));
  const run = async (sql: string, param: unknown): Promise<JsonReply> =>
    (await json((await connection.send({ sql, params: [param] }, 'application/json')).body)) as JsonReply;
  const vector = (await run('SELECT embedding FROM demo.words WHERE word = ?', WORD)).rows[0]![0];
  console.log(`\nThe words nearest in meaning to "${WORD}", with its embedding as the parameter:\n\n${NEAREST}\n`);
  const printer = new Printer(new Session(connection), 'table', process.stdout);
  await printer.run({ sql: NEAREST, params: [vector] }, new AbortController());
  console.log(`\nTo do the same for another word, paste this into a second terminal:\n\n${curlLine(url)}`);
  console.log(`\nOr open the console, which has more examples:\n\n  ${url}\n\nCtrl-C stops the server.`);
}

/** The inner curl fetches a word's embedding as CSV, whose last line is that vector as a JSON string. */
function curlLine(url: string): string {
  const lookUp = `curl -s ${url}/v1/sql -H 'Accept: text/csv' -d '{"sql": "SELECT embedding FROM demo.words WHERE word = ?", "params": ["violin"]}' | tail -n 1`;
  const nearest = 'SELECT word, gloss FROM demo.words ORDER BY cosine_distance_approximate(embedding, ?) LIMIT 5';
  return `curl -s ${url}/v1/sql -d '{"sql": "${nearest}", "params": ['"$(${lookUp})"']}'`;
}
