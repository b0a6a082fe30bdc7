// Times the same statements through every way of reaching Grebe. `npm run bench:clients [case..]` runs it.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { createConnection, type RowDataPacket } from 'mysql2/promise';
import { packVector } from '../../core/wire/params.ts';
import { Client as HttpClient, withServer } from '../../deploy/bench/client.ts';
import { clustered } from '../../deploy/bench/clustered.ts';
import { machine } from '../../deploy/bench/report.ts';
import { createStatement, fillTable } from '../../deploy/bench/table.ts';
import { figure, markdown } from '../../deploy/bench/tables.ts';
import { race } from '../../deploy/bench/timing.ts';
import { type Client, connect, open } from '../../deploy/library/index.ts';
import { startNode } from '../../deploy/node-process.ts';
import { cached } from './setup.ts';

type Question = Readonly<{ sql: string; vector?: Float32Array }>;
/** Gives the number of rows that arrived. */
type Way = (question: Question) => Promise<number>;
type Case = Readonly<{ title: string; rows: number; questions: readonly Question[]; rounds: number }>;

const GREBE = createRequire(import.meta.url).resolve('#grebe');
const VECTORS = clustered({ rows: 100_000, dimension: 128, metric: 'l2', seed: 1, queries: 200 });
const ITEMS = { name: 'items', buckets: 1, data: VECTORS };
const DIGITS = '(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))';
const PLACES = [0, 1, 2, 3, 4, 5];
const ORDERS = `CREATE TABLE orders AS
  SELECT id, concat('Order ', id, ' of customer ', id * 7919 % 10007) AS title, id * 7919 % 100003 / 100 AS price,
    seconds_add(TIMESTAMP '2024-01-01 00:00:00', id * 31) AS placed
  FROM (SELECT ${PLACES.map((place) => `d${place}.n * ${10 ** place}`).join(' + ')} AS id
    FROM ${PLACES.map((place) => `${DIGITS} AS d${place}(n)`).join(', ')}) AS ids`;
/** A process takes a hundred times as long as a search, so it is asked fewer of them. */
const QUESTIONS_PER_PROCESS = 3;

function nearest(k: number): Case {
  const distance = 'l2_distance_approximate(embedding, CAST(? AS ARRAY<FLOAT>))';
  const sql = `SELECT id, ${distance} AS distance FROM items ORDER BY distance LIMIT ${k}`;
  const questions = VECTORS.queries.map((query) => ({ sql, vector: Float32Array.from(query) }));
  return { title: `Top-${k}`, rows: k, questions, rounds: 5 };
}

function firstRows(table: string, rows: number, kind: string): Case {
  const questions = [{ sql: `SELECT * FROM ${table} WHERE id < ${rows}` }];
  return { title: `${figure(rows)} ${kind}`, rows, questions, rounds: 3 };
}

const CASES: Readonly<Record<string, readonly Case[]>> = {
  top: [nearest(10), nearest(100)],
  rows: [firstRows('orders', 100_000, 'rows'), firstRows('orders', 1_000_000, 'rows')],
  vectors: [firstRows('items', 10_000, 'vectors'), firstRows('items', 100_000, 'vectors')],
};

/** Runs Node to its end and counts the lines of its output that begin with a number, in a table or not. */
async function countedRows(args: readonly string[]): Promise<number> {
  // Reading extra certificates would slow a bare Node too, and so flatter the ratio.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  const [NEWLINE, BAR, SPACE, ZERO, NINE] = Buffer.from('\n| 09');
  let [rows, seeksCell] = [0, true];
  child.stdout.on('data', (chunk: Buffer) => {
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at]!;
      if (seeksCell && (byte === BAR || byte === SPACE)) continue;
      if (seeksCell && byte >= ZERO! && byte <= NINE!) rows++;
      at = chunk.indexOf(NEWLINE!, at);
      seeksCell = at >= 0;
      if (!seeksCell) return;
    }
  });
  const [status] = await once(child, 'close');
  if (status !== 0) throw new Error(`node ended with status ${status}.`);
  return rows;
}

function shell(url: URL, format: string): Way {
  return ({ sql, vector }) =>
    countedRows([GREBE, 'sql', '--url', url.origin, '--format', format, '-e', sql.replace('?', `[${vector}]`)]);
}

function libraryWays(name: string, client: Client): Record<string, Way> {
  return {
    [`${name}, \`query\``]: async ({ sql, vector }) => (await client.query(sql, vector && [vector])).rows.length,
    [`${name}, \`batches\``]: async ({ sql, vector }) => {
      let rows = 0;
      for await (const batch of client.batches(sql, vector && [vector])) rows += batch.numRows;
      return rows;
    },
  };
}

async function timed(ways: Readonly<Record<string, Way>>, { title, rows, questions, rounds }: Case) {
  const standings = await race(rounds, questions, Object.values(ways));
  return Object.keys(ways).map((way, at) => {
    const { answers, ms } = standings[at]!;
    if (answers.some((count) => count !== rows)) throw new Error(`${way} gave ${answers} rows for ${title}.`);
    return { way, ms };
  });
}

async function startUp(url: URL): Promise<string> {
  const ways = {
    '`node -e 0`': async () => 1 + (await countedRows(['-e', '0'])),
    '`grebe sql --url`, a table': shell(url, 'table'),
    '`grebe sql --url`, CSV': shell(url, 'csv'),
  };
  const times = await timed(ways, { title: 'SELECT 1', rows: 1, questions: [{ sql: 'SELECT 1 AS n' }], rounds: 15 });
  const rows = times.map(({ way, ms }) => ({ Command: way, ms: figure(ms), Ratio: figure(ms / times[0]!.ms) }));
  return markdown({ title: '`SELECT 1` from start to exit. The goal is a ratio of at most 3.', rows });
}

const names = process.argv.length > 2 ? process.argv.slice(2) : ['start', ...Object.keys(CASES)];
const unknown = names.find((name) => name !== 'start' && !CASES[name]);
if (unknown) throw new Error(`There is no case ${unknown}. Name any of: start, ${Object.keys(CASES).join(', ')}.`);

const warehouse = await cached('bench-clients', `${VECTORS.name} ${createStatement(ITEMS)} ${ORDERS}`, (folder) =>
  withServer(folder, 0, async (client) => {
    await client.json({ sql: ORDERS });
    await client.json({ sql: createStatement(ITEMS) });
    await fillTable(client, ITEMS.name, VECTORS);
  }),
);
const flags = [`--warehouse=${warehouse}`, '--port=0', '--mysql-port=0', '--log-level=warn'];
const { url, mysqlPort, child } = await startNode(['serve', ...flags]);
const http = new HttpClient(url);
const mysql = await createConnection({ host: url.hostname, port: mysqlPort, user: 'bench', rowsAsArray: true });
const [remote, embedded] = [await connect(url), await open(warehouse)];
try {
  const statement = ({ sql, vector }: Question) => ({ sql, params: vector && [packVector(vector)] });
  const connected: Record<string, Way> = {
    'HTTP, JSON': async (question) => (await http.json(statement(question))).rows.length,
    'HTTP, Arrow': (question) => http.stream(statement(question)),
    'MySQL, prepared': async ({ sql, vector }) =>
      (await mysql.execute<RowDataPacket[]>(sql, vector ? [`[${vector}]`] : []))[0].length,
    ...libraryWays('`connect`', remote),
    ...libraryWays('`open`', embedded),
  };
  const processes = { '`grebe sql --url`, a table': shell(url, 'table'), '`grebe sql --url`, CSV': shell(url, 'csv') };
  console.log(`${machine()}\n`);
  if (names.includes('start')) console.log(await startUp(url));
  // The compiler needs some thousands of searches to optimize their path.
  if (names.includes('top')) await timed(connected, nearest(10));
  const rows: Record<string, Record<string, string>> = {};
  for (const each of names.flatMap((name) => CASES[name] ?? [])) {
    const fewer = { ...each, questions: each.questions.slice(0, QUESTIONS_PER_PROCESS), rounds: 3 };
    for (const { way, ms } of [...(await timed(connected, each)), ...(await timed(processes, fewer))])
      rows[way] = { Way: way, ...rows[way], [each.title]: figure(ms) };
  }
  const title = 'Median milliseconds until the client has every row.';
  if (Object.keys(rows).length > 0) console.log(markdown({ title, rows: Object.values(rows) }));
} finally {
  await Promise.all([http.close(), mysql.end(), remote.close(), embedded.close()]);
  child.kill();
}
