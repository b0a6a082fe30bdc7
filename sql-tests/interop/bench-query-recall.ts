import { withServer } from '../../deploy/bench/client.ts';
import { topK } from '../../deploy/bench/table.ts';
import { timeEach } from '../../deploy/bench/timing.ts';
import type { Query } from '../../deploy/bench/vectors.ts';
import { grebeTable, javaTable } from './bench-tables.ts';
import { median, overlap, rounded, WORDNET_GLOSSES } from './benchmarking.ts';

const TARGETS = [0.8, 0.9, 0.95, 0.99, 0.995];
/** Each K with how many of the queries to skip for one taken. */
const DEPTHS = [
  [1, 1],
  [10, 1],
  [100, 1],
  [1000, 10],
] as const;

export async function recallTargets(): Promise<void> {
  for (const table of [
    await javaTable(4),
    await grebeTable(WORDNET_GLOSSES, 1),
    await grebeTable(WORDNET_GLOSSES, 8),
  ]) {
    await withServer(table.warehouse, 0, async (server) => {
      const ask = (k: number, settings: object) => (query: Query) => server.ids(topK(table, query, { k, settings }));
      const first = await timeEach(table.queries.slice(0, 1), ask(10, { recall_target: TARGETS[0] }));
      const results = new Map(TARGETS.map((target) => [target, {} as Record<string, number>]));
      for (const [k, step] of DEPTHS) {
        const some = <T>(all: readonly T[]): T[] => all.filter((_, at) => at % step === 0);
        const queries = some(table.queries);
        const isKnown = k <= table.neighbours[0]!.length;
        const exact = isKnown
          ? some(table.neighbours)
          : (await timeEach(queries, ask(k, { use_vector_index: false }))).answers;
        for (const [target, figures] of results) {
          const { answers, times } = await timeEach(queries, ask(k, { recall_target: target }));
          figures[`recall@${k}`] = rounded(overlap(answers, exact, k), 4);
          figures[`K=${k} ms`] = rounded(median(times), 2);
        }
      }
      const seconds = rounded(first.times[0]! / 1000, 1);
      console.log(`recall_target on queries outside the table: ${table.title}. Calibration took ${seconds} s.`);
      console.table(Object.fromEntries(results));
    });
  }
}
