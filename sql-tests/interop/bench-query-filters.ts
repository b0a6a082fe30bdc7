// Filtered searches beside LanceDB. Grebe answers over HTTP and LanceDB in process, each tuned to one recall.

import { describeSetting } from '../../deploy/bench/contender.ts';
import { type Course, type Measurement, measure } from '../../deploy/bench/measure.ts';
import { topK } from '../../deploy/bench/table.ts';
import { timeEach } from '../../deploy/bench/timing.ts';
import { finalists, winner } from '../../deploy/bench/tune.ts';
import { lanceDbOf, tableOf, withGrebe } from './bench-tables.ts';
import { rounded, vectorsOf, WORDNET_GLOSSES } from './benchmarking.ts';

const K = 10;
const RECALL = 0.96;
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
      const own = { ...peer, contender: grebe };
      const tuned = async (course: Course) => (await winner(course, search, await finalists(course, search, RECALL)))!;
      const [untuned, ours, theirs] = await measure(
        [{ ...own, setting: {} }, await tuned(own), await tuned(peer)],
        search,
        EFFORT,
      );
      const cell = ({ medianMs, recall, setting }: Measurement): string =>
        `${medianMs.toFixed(2)} ms, ${recall.toFixed(3)}, ${describeSetting(setting)}`;
      results[share] = {
        'Grebe, untuned': cell(untuned!),
        Grebe: cell(ours!),
        LanceDB: cell(theirs!),
        'ratio, untuned': rounded(theirs!.medianMs / untuned!.medianMs, 2),
        ratio: rounded(theirs!.medianMs / ours!.medianMs, 2),
      };
    }
  });
  console.log(
    `Filters, by the rows that pass: ${table.title}, K=${K}, median of ${EFFORT.rounds} x ${queries.length} queries.`,
  );
  console.table(results);
}
