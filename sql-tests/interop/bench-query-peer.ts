// The cases that run beside LanceDB. Grebe answers over HTTP with its default settings; LanceDB is tuned and in process.

import { LANCE_INDEXES, LancePeer } from './bench-query-lancedb.ts';
import { type Server, withServer } from './bench-query-server.ts';
import { type BenchTable, FILTERS, grebeTable, type TopK, topK } from './bench-query-tables.ts';
import { race, timeEach } from './bench-query-timing.ts';
import { clustered, overlap, rounded, WORDNET_GLOSSES } from './benchmarking.ts';

const ROUNDS = 7;

async function exactIds(
  server: Server,
  table: BenchTable,
  queries: readonly number[][],
  wanted: TopK,
): Promise<number[][]> {
  const exact = { ...wanted, settings: { use_vector_index: false } };
  return (await timeEach(queries, (query) => server.ids(topK(table, query, exact)))).answers;
}

export async function filtersBesideLanceDb(): Promise<void> {
  const k = 10;
  const table = await grebeTable(WORDNET_GLOSSES, 1);
  const peer = await LancePeer.open(WORDNET_GLOSSES, LANCE_INDEXES);
  // The queries are in the order of their topics.
  const queries = table.queries.filter((_, at) => at % 8 === 0);
  const results: Record<string, object> = {};
  await withServer(table.warehouse, 0, async (server) => {
    for (const [share, where] of Object.entries(FILTERS)) {
      const exact = await exactIds(server, table, queries, { k, where });
      const wanted = { k, where, columns: ['id'] };
      const settings = await peer.tune(queries, wanted, exact);
      const ask = (query: number[]): Promise<number[]> => server.ids(topK(table, query, { k, where }));
      // Tuning has warmed the peer. This gives the server's compiler as much to go by.
      await timeEach([...table.queries, ...table.queries], ask);
      const [ours, theirs] = await race(ROUNDS, queries, [ask, (query) => peer.ids(query, wanted, settings)]);
      results[share] = {
        'Grebe ms': rounded(ours!.ms, 2),
        recall: rounded(overlap(ours!.answers, exact, k), 4),
        'LanceDB ms': rounded(theirs!.ms, 2),
        'its recall': rounded(overlap(theirs!.answers, exact, k), 4),
        'its settings': JSON.stringify(settings),
        ratio: rounded(theirs!.ms / ours!.ms, 2),
      };
    }
  });
  console.log(
    `Filters, by the rows that pass: ${table.title}, K=${k}, median of ${ROUNDS} x ${queries.length} queries.`,
  );
  console.table(results);
}

export async function largeKBesideLanceDb(): Promise<void> {
  const k = 100_000;
  const data = clustered(200_000);
  const table = await grebeTable(data, 8);
  const peer = await LancePeer.open(data, ['ivf_rq_8bit', 'ivf_flat']);
  const queries = table.queries.slice(0, 1);
  await withServer(table.warehouse, 0, async (server) => {
    const exact = await exactIds(server, table, queries, { k });
    const wanted = { k, columns: ['id', 'embedding'] };
    const settings = await peer.tune(queries, wanted, exact);
    const [ours, theirs] = await race(ROUNDS, queries, [
      (query) => server.stream(topK(table, query, { k, columns: 'id, embedding' })),
      async (query) => (await peer.search(query, wanted, settings)).numRows,
    ]);
    const recallOf = (ids: number[]): number => rounded(overlap([ids], exact, k), 4);
    console.log(`K=${k} with vectors as Arrow: ${table.title}, ${data.dimension} dimensions, median of ${ROUNDS}.`);
    console.table({
      Grebe: {
        ms: Math.round(ours!.ms),
        rows: ours!.answers[0],
        recall: recallOf(await server.ids(topK(table, queries[0]!, { k }))),
        ratio: rounded(theirs!.ms / ours!.ms, 2),
      },
      [`LanceDB ${JSON.stringify(settings)}`]: {
        ms: Math.round(theirs!.ms),
        rows: theirs!.answers[0],
        recall: recallOf(await peer.ids(queries[0]!, wanted, settings)),
      },
    });
  });
}
