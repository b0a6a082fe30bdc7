import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../../core/errors.ts';
import { seededRandom } from '../../../core/random.ts';
import type { Client } from '../../../deploy/bench/client.ts';
import { topK } from '../../../deploy/bench/table.ts';
import { firstFloats } from '../../../deploy/bench/vectors.ts';
import type { Statement } from '../../../deploy/client/connection.ts';
import type { Filled, Lab } from './lab.ts';
import { FAULTS } from './proxy.ts';

export type ChaosOutcome = Readonly<{
  wrong: string[];
  failed: string[];
  counts: Readonly<Record<'queries' | 'writes' | 'kills' | 'pauses' | 'storeFaults' | 'retries' | 'hedges', number>>;
}>;

type Check = Readonly<{ statement: Statement; expected: unknown[][] }>;

const CLIENTS = 8;
const STORE_FAULT_RATE = 0.05;
const DISTINCT_QUERIES = 20;

/**
 * Asks queries and writes rows while two of three backends at a time are killed or paused, and the store fails one
 * request in twenty. A restarted backend is cold.
 */
export async function chaos(lab: Lab, table: Filled, queries: number): Promise<ChaosOutcome> {
  const { nodes, proxy } = lab;
  const random = seededRandom(1);
  const backends = await nodes.backends(3);
  const client = nodes.client(await nodes.frontend(backends));
  const checks = await checksOf(client, table);
  await client.json({ sql: "CREATE TABLE written (id INT) TBLPROPERTIES ('primary-key' = 'id', 'bucket' = '2')" });
  const counts = { queries: 0, writes: 0, kills: 0, pauses: 0 };
  const [wrong, failed]: [string[], string[]] = [[], []];
  const isRunning = (): boolean => counts.queries < queries;
  proxy.faultOf = () => (random() < STORE_FAULT_RATE ? FAULTS[Math.floor(random() * FAULTS.length)] : undefined);

  const verify = async ({ statement, expected }: Check): Promise<void> => {
    const reply = await client.json(statement).catch((error: unknown) => void failed.push(messageOf(error)));
    if (reply && !isDeepStrictEqual(reply.rows, expected)) wrong.push(statement.sql);
  };
  const ask = async (): Promise<void> => {
    while (isRunning()) await verify(checks[counts.queries++ % checks.length]!);
  };
  const write = async (): Promise<void> => {
    for (; isRunning(); await sleep(200)) {
      const inserted = client.json({ sql: `INSERT INTO written VALUES (${counts.writes++})` });
      await inserted.catch((error: unknown) => failed.push(messageOf(error)));
      await verify({ statement: { sql: 'SELECT count(*) FROM written' }, expected: [[counts.writes]] });
    }
  };
  const disturb = async (at: number): Promise<void> => {
    const { child, url, stop } = backends[at]!;
    await sleep(500 * random());
    if (counts.kills > counts.pauses) {
      counts.pauses++;
      child.kill('SIGSTOP');
      // Now and then for long enough to be taken for dead.
      await sleep(counts.pauses % 5 === 0 ? 6500 : 1500 * random());
      child.kill('SIGCONT');
    } else {
      counts.kills++;
      await stop();
      [backends[at]] = (await nodes.backends(1, [`--port=${url.port}`])) as [(typeof backends)[number]];
    }
  };
  const wreck = async (): Promise<void> => {
    for (let spared = 0; isRunning(); spared++) await Promise.all([1, 2].map((step) => disturb((spared + step) % 3)));
  };
  await Promise.all([...Array.from({ length: CLIENTS }, ask), write(), wreck()]);
  const [retries, hedges] = await Promise.all(
    ['retries', 'hedges'].map((name) => client.metric(`grebe_backend_${name}_total`)),
  );
  return { wrong, failed, counts: { ...counts, storeFaults: proxy.faults, retries: retries!, hedges: hedges! } };
}

/** Exact answers come from the vectors themselves. An index's must stay what they were before any fault. */
async function checksOf(client: Client, table: Filled): Promise<Check[]> {
  const { name, data } = table;
  const { dimension, rows } = data;
  const floats = await firstFloats(data.blocks(), rows * dimension);
  const ids = Array.from({ length: rows }, (_, id) => id);
  const checks: Check[] = [];
  for (const [at, query] of data.queries.slice(0, DISTINCT_QUERIES).entries()) {
    const distances = ids.map((id) =>
      query.reduce((sum, value, i) => sum + (value - floats[id * dimension + i]!) ** 2, 0),
    );
    const nearest = ids.toSorted((a, b) => distances[a]! - distances[b]!).slice(0, 10);
    const exact = `SELECT id FROM (SELECT id FROM ${name} ORDER BY l2_distance(embedding, ?) LIMIT 10) t ORDER BY id`;
    const some = ids.filter((id) => id % 97 === at);
    checks.push(
      { statement: { sql: exact, params: [query] }, expected: nearest.sort((a, b) => a - b).map((id) => [id]) },
      {
        statement: { sql: `SELECT id FROM ${name} WHERE id % 97 = ${at} ORDER BY id` },
        expected: some.map((id) => [id]),
      },
      {
        statement: { sql: `SELECT count(*), sum(id) FROM ${name} WHERE id % 97 = ${at}` },
        expected: [[some.length, some.reduce((sum, id) => sum + id)]],
      },
    );
    for (const [k, materialization] of [
      [10, 'one-pass'],
      [10, 'three-phase'],
      [300, 'three-phase'],
    ] as const) {
      const statement = topK(table, query, {
        k,
        withVectors: k === 10,
        settings: { materialization, vector_bound: 'deterministic' },
      });
      checks.push({ statement, expected: (await client.json(statement)).rows });
    }
  }
  return checks;
}
