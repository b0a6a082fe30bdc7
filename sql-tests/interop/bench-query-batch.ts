import { withServer } from '../../deploy/bench/client.ts';
import { distanceIn, loadRows, topK } from '../../deploy/bench/table.ts';
import { race, timeEach } from '../../deploy/bench/timing.ts';
import { asQueries, rowsOf } from '../../deploy/bench/vectors.ts';
import { grebeTable } from './bench-tables.ts';
import { FASHION_MNIST, overlap, rounded } from './benchmarking.ts';
import { loadFashionMnist } from './fashion-mnist.ts';

const QUERIES = 1000;
const K = 10;
const ROUNDS = 5;

export async function batchAgainstSingles(): Promise<void> {
  const table = await grebeTable(FASHION_MNIST, 1);
  const { dimension } = table.data;
  const vectors = loadFashionMnist('test').vectors.subarray(0, QUERIES * dimension);
  const queries = asQueries(vectors, dimension);
  const sql = `SELECT q.id, hit.id FROM queries q CROSS JOIN LATERAL
    (SELECT t.id FROM ${table.name} t ORDER BY ${distanceIn(table)}(t.embedding, q.embedding) LIMIT ${K}) hit`;
  const results: Record<string, object> = {};
  for (const backends of [0, 1]) {
    await withServer(table.warehouse, backends, async (server) => {
      await server.json({ sql: 'DROP TABLE IF EXISTS queries' });
      await server.json({ sql: `CREATE TABLE queries (id INT, band INT, embedding VECTOR<FLOAT, ${dimension}>)` });
      await loadRows(server, 'queries', rowsOf({ dimension, blocks: () => [vectors] }));
      const singles = async (): Promise<number[][]> =>
        (await timeEach(queries, (query) => server.ids(topK(table, query, { k: K })))).answers;
      const batch = async (): Promise<number[][]> => {
        const found = queries.map((): number[] => []);
        for (const [query, id] of (await server.json({ sql })).rows as number[][]) found[query!]!.push(id!);
        return found;
      };
      const [single, batched] = await race(ROUNDS, [null], [singles, batch]);
      results[backends === 0 ? 'embedded' : 'backend process'] = {
        'singles ms': Math.round(single!.ms),
        'batch ms': Math.round(batched!.ms),
        ratio: rounded(single!.ms / batched!.ms, 2),
        'same ids': rounded(overlap(batched!.answers[0]!, single!.answers[0]!, K), 4),
      };
    });
  }
  console.log(`${QUERIES} queries in turn and as one lateral join: ${table.title}, K=${K}, median of ${ROUNDS}.`);
  console.table(results);
}
