// The targets of SQL over HTTP beside other engines.

import { asking, type Contender, probeLadder, type Search } from '../../deploy/bench/contender.ts';
import { type Entry, type Measurement, measure } from '../../deploy/bench/measure.ts';
import { sweep } from '../../deploy/bench/sweep.ts';
import type { Match } from '../../deploy/bench/tune.ts';
import { coursesOf } from './bench-data.ts';
import { javaTable, lanceDbOf, tableOf, withGrebe } from './bench-tables.ts';
import {
  type Case,
  effortOf,
  matchesOf,
  type Outcome,
  ratioTable,
  searchesOf,
  type Wanted,
} from './bench-target-matches.ts';
import { FASHION_MNIST } from './benchmarking.ts';
import { JavaOracle, PythonOracle } from './oracle.ts';

const CLIENTS = [1, 16];
const LANCE_GOALS = { first: 'Grebe', goals: { LanceDB: { least: 2 } } };
/** Java and pypaimon take tens of milliseconds or more for each. */
const PAIMON_QUERIES = 20;
/** Java's index has 4 bits, which reach a high recall only with re-ranking. */
const PAIMON_REFINE_FACTORS = [0, 2];

async function withGrebeAndLanceDb<Result>(
  { data }: Wanted,
  work: (contenders: Contender[]) => Promise<Result>,
): Promise<Result> {
  const table = await tableOf(data, data.buckets);
  const lance = await lanceDbOf(data);
  return withGrebe(table, (grebe) => work([grebe, lance]));
}

export async function besideLanceDb(wanted: Wanted): Promise<Outcome> {
  const matches = await withGrebeAndLanceDb(wanted, (contenders) =>
    matchesOf(
      wanted,
      'sql',
      searchesOf(wanted),
      (k) => coursesOf(wanted.data, k, contenders),
      effortOf(wanted, CLIENTS),
    ),
  );
  const title = 'SQL over HTTP, beside LanceDB in process. The goal is a ratio of 2.';
  return { matches, tables: [ratioTable({ ...LANCE_GOALS, title }, matches)] };
}

/** The whole of both engines' recall against speed, for plots. */
export function curves(wanted: Wanted): Promise<Outcome> {
  return withGrebeAndLanceDb(wanted, async (contenders) => {
    const measurements: Measurement[] = [];
    for (const search of searchesOf(wanted)) {
      const entries: Entry[] = [];
      for (const course of await coursesOf(wanted.data, search.k, contenders, 100))
        entries.push(...(await sweep(course, search)));
      measurements.push(...(await measure(entries, search, { ...effortOf(wanted, CLIENTS), seconds: 0.15 })));
    }
    return { sweep: measurements, tables: [] };
  });
}

export function largeK(byDefault: readonly number[]): Case {
  return async (wanted) => {
    const { data, ks = byDefault } = wanted;
    const searches = ks.flatMap((k): Search[] => [{ k }, { k, withVectors: true }]);
    const matches = await withGrebeAndLanceDb(wanted, (contenders) =>
      matchesOf(wanted, 'sql', searches, (k) => coursesOf(data, k, contenders, 30)),
    );
    const title = 'By K, ids only and with vectors, beside LanceDB in process. The goal is a ratio of 2.';
    return { matches, tables: [ratioTable({ ...LANCE_GOALS, title }, matches)] };
  };
}

export async function besidePaimon(wanted: Wanted): Promise<Outcome> {
  const { data } = wanted;
  if (data.name !== FASHION_MNIST.name) throw new Error('Java has written only Fashion-MNIST. Give --data fashion.');
  const table = await javaTable(1);
  const located = { warehouse: table.warehouse, table: table.name };
  const contenderOf = (name: string, oracle: JavaOracle | PythonOracle): Contender => ({
    name,
    ladders: ({ k }) =>
      PAIMON_REFINE_FACTORS.map((refine) => probeLadder({ refine }, Math.sqrt(data.rows), data.rows, k)),
    ...asking(async (vector, { k }, { nprobe, refine }) => {
      const search = { column: 'embedding', vector, k, nprobe, refineFactor: refine || undefined, select: ['id'] };
      return { ids: (await oracle.search(located, search)).rows.map(([id]) => Number(id)) };
    }),
  });
  const [java, python] = [await JavaOracle.start(), await PythonOracle.start()];
  const race = (grebe: Contender): Promise<Match[]> => {
    const contenders = [grebe, contenderOf('Paimon Java', java), contenderOf('pypaimon', python)];
    return matchesOf(wanted, 'java', searchesOf(wanted), (k) => coursesOf(data, k, contenders, PAIMON_QUERIES));
  };
  const matches = await withGrebe(table, race).finally(() => Promise.all([java.close(), python.close()]));
  const title = `SQL over HTTP on ${table.title}. The goal is a ratio of 5.`;
  const goals = { 'Paimon Java': { least: 5 }, pypaimon: { least: 5 } };
  return { matches, tables: [ratioTable({ title, first: 'Grebe', goals }, matches)] };
}
