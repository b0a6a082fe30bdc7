import { expect, test } from 'vitest';
import { withServer } from '../../deploy/bench/client.ts';
import { topK } from '../../deploy/bench/table.ts';
import { javaTable } from './bench-tables.ts';
import { KS, overlap } from './benchmarking.ts';

test('Fashion-MNIST, written and indexed by Java, is searched from its index alone on two backend processes', async () => {
  const table = await javaTable(4);
  await withServer(table.warehouse, 2, async (server) => {
    for (const k of KS) {
      const found = [];
      for (const query of table.queries) {
        const { rows, stats } = await server.json(topK(table, query, { k }));
        expect(stats).toMatchObject({ search: 'index', backends: 2, vectorBytesRead: 0 });
        expect(rows).toHaveLength(k);
        found.push(rows.flat());
      }
      const recall = overlap(found, table.neighbours, k);
      console.log(`Fashion-MNIST recall@${k} over ${found.length} test images: ${recall.toFixed(4)}`);
      expect(recall).toBeGreaterThan(0.95);
    }
  });
});
