// Filtered searches beside LanceDB. Grebe answers over HTTP with its default settings; LanceDB is tuned and in process.

import { describeSetting } from '../../deploy/bench/contender.ts';
import { type Course, measure } from '../../deploy/bench/measure.ts';
import { topK } from '../../deploy/bench/table.ts';
import { timeEach } from '../../deploy/bench/timing.ts';
import { finalists, winner } from '../../deploy/bench/tune.ts';
import { lanceDbOf, tableOf, withGrebe } from './bench-tables.ts';
import { rounded, vectorsOf, WORDNET_GLOSSES } from './benchmarking.ts';

const K = 10;
const PEER_RECALL = 0.96;
const EFFORT = { rounds: 7, clients: [1], seconds: 0 };
/** By the share of rows that pass. */
const FILTERS = { '0.1%': 'band = 0', '1%': 'band = 1', '10%': 'band = 2', '90%': 'band <> 2' } as const;

export async function filtersBesideLanceDb(): Promise<void> {
  const data = await vectorsOf(WORDNET_GLOSSES);
  const table = await tableOf(data, 1);
  const lance = await lanceDbOf(data);
  // The queries are in the order of their topics.
  const queries = data.queries.filter((_, at) => at % 8 === 0);
  const results: Record<string, object> = {};
  await withGrebe(table, async (grebe, client) => {
    for (const [share, where] of Object.entries(FILTERS)) {
      const search = { k: K, where };
      const exactly = { ...search, settings: { use_vector_index: false } };
      const { answers } = await timeEach(queries, (query) => client.ids(topK(table, query, exactly)));
      const exact = answers.map((ids) => ({ ids, ranks: ids.map((_, at) => at) }));
      const peer: Course = { contender: lance, queries, exact };
      const tuned = await winner(peer, search, await finalists(peer, search, PEER_RECALL));
      const [ours, theirs] = await measure([{ ...peer, contender: grebe, setting: {} }, tuned!], search, EFFORT);
      results[share] = {
        'Grebe ms': rounded(ours!.medianMs, 2),
        recall: rounded(ours!.recall, 4),
        'LanceDB ms': rounded(theirs!.medianMs, 2),
        'its recall': rounded(theirs!.recall, 4),
        'its settings': describeSetting(theirs!.setting),
        ratio: rounded(theirs!.medianMs / ours!.medianMs, 2),
      };
    }
  });
  console.log(
    `Filters, by the rows that pass: ${table.title}, K=${K}, median of ${EFFORT.rounds} x ${queries.length} queries.`,
  );
  console.table(results);
}
