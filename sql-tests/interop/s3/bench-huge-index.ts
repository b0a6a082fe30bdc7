import { GiB, MiB } from '../../../core/limits.ts';
import { withServer } from '../../../deploy/bench/client.ts';
import { clustered } from '../../../deploy/bench/clustered.ts';
import { createStatement, fillTable, topK } from '../../../deploy/bench/table.ts';
import { figure, type TextTable } from '../../../deploy/bench/tables.ts';
import { median, timeEach } from '../../../deploy/bench/timing.ts';
import { LocalStorage } from '../../../lake-reader/storage/local-storage.ts';
import { overlap } from '../benchmarking.ts';
import { withScratchFolder } from '../setup.ts';

const K = 10;

/** One index file of over 4 GiB, on a local disk, searched within a quarter of that. A flat one needs the fewest rows. */
export function hugeIndex(): Promise<TextTable> {
  const data = clustered({ rows: 1_100_000, dimension: 1024, metric: 'l2', seed: 1, queries: 3 });
  const table = { name: 'huge', buckets: 1, data };
  return withScratchFolder(async (warehouse) => {
    await withServer(warehouse, 0, async (client) => {
      await client.json({ sql: createStatement(table).replace('ivf-rq', 'ivf-flat') });
      await fillTable(client, table.name, data);
    });
    const files = await new LocalStorage(warehouse).walk('default.db/huge');
    const bytes = Math.max(...files.map(({ path, size }) => (path.includes('/index-') ? size : 0)));
    const rows = await withServer(
      warehouse,
      0,
      async (client) => {
        const search = (settings: object) =>
          timeEach(data.queries, (query) => client.ids(topK(table, query, { k: K, settings })));
        const exact = await search({ use_vector_index: false });
        const results = [];
        for (const ivf_nprobe of [16, 1024]) {
          const { answers, times } = await search({ ivf_nprobe });
          const resident = (await client.metric('process_resident_memory_bytes'))! / MiB;
          const Recall = overlap(answers, exact.answers, K).toFixed(2);
          results.push({
            Lists: String(ivf_nprobe),
            Recall,
            'Median ms': figure(median(times)),
            'Resident MiB': figure(resident),
          });
        }
        return results;
      },
      ['--memory=1GiB'],
    );
    return { title: `An index of ${figure(bytes / GiB)} GiB under --memory 1GiB`, rows };
  });
}
