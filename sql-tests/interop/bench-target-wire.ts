// The target of a very large result, against the least that reading and sending it can cost.

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { request } from 'undici';
import { asking, type Contender } from '../../deploy/bench/contender.ts';
import { measure } from '../../deploy/bench/measure.ts';
import { describeSearch, figure } from '../../deploy/bench/tables.ts';
import { coursesOf } from './bench-data.ts';
import { tableOf, withGrebe } from './bench-tables.ts';
import { effortOf, type Outcome, rememberingFinalists, verdict, type Wanted } from './bench-target-matches.ts';

async function withBareServer<Result>(
  warehouse: string,
  bytes: number,
  work: (bare: Contender) => Promise<Result>,
): Promise<Result> {
  const child = fork(fileURLToPath(new URL('bench-bare-server.js', import.meta.url)), [warehouse, String(bytes)]);
  const [url] = await once(child, 'message');
  const download = async (): Promise<{ ids: number[] }> => {
    let received = 0;
    for await (const chunk of (await request(url)).body) received += chunk.length;
    if (received !== bytes) throw new Error(`The data files gave ${received} bytes of the ${bytes} wanted.`);
    return { ids: [] };
  };
  return work({ name: 'No engine', ladders: () => [], ...asking(download) }).finally(() => child.kill());
}

export async function besideNoEngine(wanted: Wanted): Promise<Outcome> {
  const { data, ks = [1_000_000], recalls } = wanted;
  const table = await tableOf(data, data.buckets);
  const tune = rememberingFinalists(wanted, 'sql');
  const rows: Record<string, string>[] = [];
  for (const k of ks) {
    const search = { k, withVectors: true };
    const bytes = k * 4 * (1 + data.dimension);
    await withGrebe(table, (grebe) =>
      withBareServer(table.warehouse, bytes, async (bare) => {
        const [engine, noEngine] = await coursesOf(data, k, [grebe, bare]);
        for (const target of recalls) {
          const [setting] = await tune(engine!, search, target);
          if (!setting) throw new Error(`No setting reaches a recall of ${target}. Give a lower --recall.`);
          const entries = [
            { ...engine!, setting },
            { ...noEngine!, setting: {} },
          ];
          const [ours, least] = await measure(entries, search, effortOf(wanted));
          const ratio = ours!.medianMs / least!.medianMs;
          rows.push({
            Search: describeSearch(search),
            Target: String(target),
            Recall: ours!.recall.toFixed(4),
            MB: figure(bytes / 1e6),
            'Grebe ms': figure(ours!.medianMs),
            'No engine ms': figure(least!.medianMs),
            Ratio: `${figure(ratio)}, ${verdict(ratio, { most: 2 })}`,
          });
        }
      }),
    );
  }
  const title =
    'Beside a server that reads as many bytes in sequence and sends them. The goal is a ratio of at most 2.';
  return { tables: [{ title, rows }] };
}
