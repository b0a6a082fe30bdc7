import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { exactNeighbours } from '../../../deploy/bench/exact.ts';
import { lanceContender } from '../../../deploy/bench/lancedb.ts';
import { type LanceTable, loadLanceDb } from '../../../deploy/bench/lancedb-package.ts';
import { topK } from '../../../deploy/bench/table.ts';
import { figure, type TextTable } from '../../../deploy/bench/tables.ts';
import { median, timeEach } from '../../../deploy/bench/timing.ts';
import type { Query } from '../../../deploy/bench/vectors.ts';
import { countShared } from '../../../frontend/recall/trial.ts';
import { openStorage } from '../../../lake-reader/storage/open.ts';
import { writeFile } from '../../../lake-reader/storage/storage.ts';
import { CACHE, withScratchFolder } from '../setup.ts';
import type { Filled, Lab } from './lab.ts';
import { BUCKET, DUMMY_CREDENTIALS } from './store.ts';

type Search = (query: Query) => Promise<ArrayLike<number>>;
/** Runs `work` with a side that has read nothing of the table, though its code is loaded. */
type Side = <T>(work: (search: Search) => Promise<T>) => Promise<T>;

const DELAY_MILLISECONDS = 20;
const K = 10;
const NPROBE = 16;
const COLD_ROUNDS = 5;

export async function latencyBesideLanceDb(lab: Lab): Promise<TextTable> {
  const table = await lab.fill('far', { rows: 100_000, dimension: 384, buckets: 1 });
  const other = await lab.fill('other', { rows: 10_000, dimension: 384, buckets: 1 });
  const queries = table.data.queries.slice(0, 40);
  const exact = await exactNeighbours({ ...table.data, queries }, K);
  const grebe: Side = (work) =>
    lab.briefly(async (client) => {
      const searchIn =
        (one: Filled): Search =>
        (query) =>
          client.ids(topK(one, query, { k: K, settings: { ivf_nprobe: NPROBE } }));
      await timeEach(queries.slice(0, 10), searchIn(other));
      return work(searchIn(table));
    });
  const sides = { Grebe: grebe, LanceDB: await lanceSide(lab, table) };
  lab.proxy.delayMilliseconds = DELAY_MILLISECONDS;
  const rows = [];
  for (const [name, side] of Object.entries(sides)) {
    const cold: number[] = [];
    for (const query of queries.slice(0, COLD_ROUNDS))
      cold.push(...(await side((search) => timeEach([query], search))).times);
    rows.push(
      await side(async (search) => {
        const trips = (): Promise<number> => lab.proxy.roundTrips(() => search(queries[0]!), 300);
        const [coldTrips, warmTrips] = [await trips(), await trips()];
        await timeEach(queries, search);
        const { answers, times } = await timeEach(queries, search);
        const found = answers.reduce(
          (sum, ids, at) => sum + countShared(Array.from(ids), Array.from(exact[at]!.ids)),
          0,
        );
        return {
          Engine: name,
          Recall: (found / (K * queries.length)).toFixed(3),
          'Cold round trips': String(coldTrips),
          'Cold ms': figure(median(cold)),
          'Warm round trips': String(warmTrips),
          'Warm ms': figure(median(times)),
        };
      }),
    );
  }
  return { title: `Top-${K} of ${table.data.name} with ${DELAY_MILLISECONDS} ms added to each request`, rows };
}

/** It looks for a newer version at each query, as Grebe does. */
async function lanceSide({ proxy }: Lab, { data }: Filled): Promise<Side> {
  const lance = await loadLanceDb(join(CACHE, 'peers'));
  const remote = await openStorage(`s3://${BUCKET}/lance`);
  await withScratchFolder(async (folder) => {
    let last = folder;
    await lanceContender(lance, data, ['IVF_RQ 8 bits'], async (name, _, build) => {
      last = join(folder, name);
      mkdirSync(last);
      await build(last);
      return last;
    });
    const local = await openStorage(last);
    for (const { path } of await local.walk('items.lance'))
      await writeFile(remote, path, async (output) => output.write(await local.read(path)));
  });
  const storageOptions = {
    awsEndpoint: proxy.url,
    allowHttp: 'true',
    awsRegion: DUMMY_CREDENTIALS.AWS_REGION,
    awsAccessKeyId: DUMMY_CREDENTIALS.AWS_ACCESS_KEY_ID,
    awsSecretAccessKey: DUMMY_CREDENTIALS.AWS_SECRET_ACCESS_KEY,
  };
  return (work) => {
    let table: LanceTable | undefined;
    return work(async (query) => {
      table ??= await (
        await lance.connect(`s3://${BUCKET}/lance`, { storageOptions, readConsistencyInterval: 0 })
      ).openTable('items');
      const search = table.vectorSearch(query).select(['id', '_distance']).nprobes(NPROBE).limit(K);
      return (await search.toArrow({ maxBatchLength: K })).getChild('id')!.toArray();
    });
  };
}
