// The targets that compare Grebe with itself, and what a cluster costs its frontend.

import type { Client } from '../../deploy/bench/client.ts';
import type { Contender } from '../../deploy/bench/contender.ts';
import { topK } from '../../deploy/bench/table.ts';
import { figure } from '../../deploy/bench/tables.ts';
import { median, timeEach } from '../../deploy/bench/timing.ts';
import type { Query, Vectors } from '../../deploy/bench/vectors.ts';
import { everyTenthRow, questionsOf } from './bench-data.ts';
import { type BenchTable, serving, tableOf, warmUp, withGrebe, withRowsInLevel0 } from './bench-tables.ts';
import { type Goal, matchesOf, type Outcome, ratioTable, searchesOf, type Wanted } from './bench-target-matches.ts';

type Side = Readonly<{ name: string; data: Vectors; table: BenchTable; goal?: Goal }>;

/** Each side has a server of its own. The others are compared with the first. */
async function amongOurselves(
  wanted: Wanted,
  title: string,
  sides: readonly Side[],
  queries: number,
): Promise<Outcome> {
  const race = async (started: readonly Contender[]): Promise<Outcome> => {
    const next = sides[started.length];
    if (next) return withGrebe(next.table, (grebe) => race([...started, { ...grebe, name: next.name }]));
    const matches = await matchesOf(wanted, 'sql', searchesOf(wanted), (k) =>
      Promise.all(
        sides.map(async ({ data }, at) => ({ ...(await questionsOf(data, k, queries)), contender: started[at]! })),
      ),
    );
    const goals = Object.fromEntries(sides.slice(1).map(({ name, goal }) => [name, goal ?? null]));
    return { matches, tables: [ratioTable({ title, first: sides[0]!.name, goals }, matches)] };
  };
  return race([]);
}

export async function manyBuckets(wanted: Wanted): Promise<Outcome> {
  const { data } = wanted;
  const sides = [
    { name: 'Grebe, 1 bucket', data, table: await tableOf(data, 1) },
    { name: 'Grebe, 32 buckets', data, table: await tableOf(data, 32), goal: { most: 2 } },
  ];
  return amongOurselves(wanted, 'The same rows in more buckets. The goal is a ratio of at most 2.', sides, 100);
}

export async function tenTimesTheRows(wanted: Wanted): Promise<Outcome> {
  const { data } = wanted;
  const tenth = everyTenthRow(data);
  const sides = [
    { name: 'Grebe, a tenth', data: tenth, table: await tableOf(tenth, data.buckets) },
    { name: 'Grebe, all rows', data, table: await tableOf(data, data.buckets), goal: { most: 3.5 } },
  ];
  return amongOurselves(wanted, 'Ten times the rows. The goal is a ratio of at most 3.5.', sides, 100);
}

export async function rowsInLevel0(wanted: Wanted): Promise<Outcome> {
  const { data } = wanted;
  const table = await tableOf(data, data.buckets);
  const sides = [
    { name: 'Grebe, compacted', data, table },
    { name: 'Grebe, 2,000 replaced', data, table: await withRowsInLevel0(data, table, 2000), goal: { most: 2 } },
    { name: 'Grebe, 5% replaced', data, table: await withRowsInLevel0(data, table, Math.floor(data.rows / 20)) },
  ];
  return amongOurselves(wanted, 'Rows replaced in level 0. The goal for 2,000 is a ratio of at most 2.', sides, 50);
}

type Cost = Readonly<{ backends: number; buckets: number; cpuMicros: number; medianMs: number }>;

const COST_QUERIES = 500;

async function costOf(client: Client, table: BenchTable, rounds: number): Promise<Omit<Cost, 'buckets'>> {
  const ask = (query: Query) => client.json(topK(table, query, { k: 10, settings: { ivf_nprobe: 1 } }));
  const queries = Array.from({ length: COST_QUERIES }, (_, at) => table.queries[at % table.queries.length]!);
  const cpuSeconds = async (): Promise<number> => (await client.metric('process_cpu_seconds_total'))!;
  await warmUp(table, ask);
  const [micros, times]: [number[], number[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    const before = await cpuSeconds();
    times.push(...(await timeEach(queries, ask)).times);
    micros.push((1e6 * ((await cpuSeconds()) - before)) / queries.length);
  }
  return { backends: (await ask(queries[0]!)).stats.backends, cpuMicros: median(micros), medianMs: median(times) };
}

/** The backends are processes of their own, so the frontend's processor time is its own work. */
export async function frontendCosts({ data, rounds }: Wanted): Promise<Outcome> {
  const costs: Cost[] = [];
  for (const [backends, buckets] of [
    [1, 1],
    [1, 32],
    [2, 32],
    [4, 32],
  ] as const) {
    const table = await tableOf(data, buckets);
    costs.push({ buckets, ...(await serving(table, backends, (client) => costOf(client, table, rounds))) });
  }
  const slope = (from: Cost, to: Cost, of: 'backends' | 'buckets'): Record<string, string> => ({
    'One more': of.slice(0, -1),
    'Frontend CPU µs a query': ((to.cpuMicros - from.cpuMicros) / (to[of] - from[of])).toFixed(1),
  });
  const rows = costs.map(({ backends, buckets, cpuMicros, medianMs }) => ({
    Backends: String(backends),
    Buckets: String(buckets),
    'Frontend CPU µs a query': figure(cpuMicros),
    'Median ms': figure(medianMs),
  }));
  const slopes = [slope(costs[0]!, costs[1]!, 'buckets'), slope(costs[1]!, costs.at(-1)!, 'backends')];
  return {
    tables: [
      { title: 'K = 10, ids only, one list of each bucket, one client.', rows },
      { title: 'What the frontend pays for a larger cluster.', rows: slopes },
    ],
  };
}
