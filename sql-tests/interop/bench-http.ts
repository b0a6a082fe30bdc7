// Searches Fashion-MNIST, written and indexed by Java, through `grebe serve`. `npm run bench:http` runs it.

import { percentile } from '../../frontend/recall/percentile.ts';
import { type JsonReply, type Server, withServer } from './bench-query-server.ts';
import { javaTable, topK } from './bench-query-tables.ts';
import { race, timeEach } from './bench-query-timing.ts';
import { KS, machine, median, overlap, rounded } from './benchmarking.ts';

const ROUNDS = 5;
const CLIENTS = 16;

const table = await javaTable(4);
const { queries, neighbours, warehouse } = table;

type Ask = (query: number[]) => Promise<JsonReply>;

async function queriesPerSecond(ask: Ask): Promise<number> {
  const shares = Array.from({ length: CLIENTS }, (_, client) => queries.filter((_, at) => at % CLIENTS === client));
  const started = performance.now();
  await Promise.all(shares.map((share) => timeEach([...share, ...share], ask)));
  return (2 * queries.length * 1000) / (performance.now() - started);
}

async function compare(servers: Readonly<Record<string, Server>>): Promise<Record<string, object>> {
  const results: Record<string, object> = {};
  for (const k of KS) {
    const sides = Object.values(servers).map(
      (server): Ask =>
        (query) =>
          server.json(topK(table, query, { k })),
    );
    const rates = sides.map((): number[] => []);
    for (let round = 0; round < ROUNDS; round++)
      for (const [side, ask] of sides.entries()) rates[side]!.push(await queriesPerSecond(ask));
    // Latency comes second, when the servers' code has been optimized.
    const standings = await race(ROUNDS, queries, sides);
    for (const [side, name] of Object.keys(servers).entries()) {
      const { answers, times, ms } = standings[side]!;
      const found = answers.map(({ rows }) => rows.flat() as number[]);
      results[`${name}, K=${k}`] = {
        recall: rounded(overlap(found, neighbours, k), 4),
        'median ms': rounded(ms, 2),
        'p99 ms': rounded(percentile(times, 0.99), 2),
        [`QPS at ${CLIENTS} clients`]: Math.round(median(rates[side]!)),
        vectorBytesRead: answers.reduce((sum, { stats }) => sum + stats.vectorBytesRead, 0),
      };
    }
  }
  return results;
}

const results = await withServer(warehouse, 2, (distributed) =>
  withServer(warehouse, 0, (embedded) => compare({ '2 backend processes': distributed, embedded })),
);
console.log(
  `${machine()}\n${table.title}: ${ROUNDS} interleaved rounds of ${queries.length} queries, default settings.`,
);
console.table(results);
