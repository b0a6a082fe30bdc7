import { topK } from '../../../deploy/bench/table.ts';
import { until } from '../../nodes.ts';
import type { Filled, Lab } from './lab.ts';

/** The share of a query's cache hits that remain the moment a fourth backend joins three warm ones. */
export async function hitsKeptOnJoining({ nodes }: Lab, table: Filled): Promise<number> {
  const backends = await nodes.backends(4);
  const [fourth] = backends.slice(3) as [(typeof backends)[number]];
  await fourth.stop();
  const client = nodes.client(await nodes.frontend(backends));
  const hits = async (): Promise<number> =>
    (await client.json(topK(table, table.data.queries[0]!, { k: 10 }))).stats.cacheHits;
  await hits();
  const before = await hits();
  await nodes.backends(1, [`--port=${fourth.url.port}`]);
  await until(async () => (await client.metric('grebe_backends_up')) === 4);
  return (await hits()) / before;
}
