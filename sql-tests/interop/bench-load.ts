// Times loads and small writes through the built command. `npm run bench:load [case..]` runs it, on Linux.

import { createRequire } from 'node:module';
import { cpus } from 'node:os';
import { withServer } from '../../deploy/bench/client.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import { Warehouse } from '../../lake-reader/table/warehouse.ts';
import {
  clustered,
  type DataSet,
  FASHION_MNIST,
  KS,
  machine,
  median,
  overlap,
  type PreparedData,
  prepareData,
  rounded,
  WORDNET_GLOSSES,
} from './benchmarking.ts';
import { indexed } from './histories/history.ts';
import { npyOf, shuffledArrowOf } from './load-inputs.ts';
import { JavaOracle } from './oracle.ts';
import { measure, type Usage } from './process-meter.ts';
import { run, setUpJava, withScratchFolder } from './setup.ts';

type Results = Record<string, object>;
type Sql = (sql: string, params?: readonly unknown[]) => Promise<unknown[][]>;

const GREBE = createRequire(import.meta.url).resolve('#grebe');
const TABLE = 'default.items';
const CLUSTERED = clustered(200_000);
const COPIES_IN_A_MILLION = 5;
/** The plug-in opens a segment again for each search, so Java is asked only the first queries. */
const COMPARED_QUERIES = 50;
const SMALL_WRITES = 200;

/** The fastest settings found for Paimon's writer. Its vectors are stored as Grebe's are. */
const JAVA_TUNING = {
  'parquet.compression#embedding.list.element': 'uncompressed',
  'parquet.enable.dictionary': 'false',
  'file.format.per.level': '0:avro',
  'file.compression.per.level': '0:null',
  'write-buffer-size': '512 mb',
  'write-buffer-spillable': 'false',
};

function importInto(target: string, file: string, ...flags: string[]): Promise<Usage> {
  return measure(() =>
    run(process.execPath, [GREBE, 'import', target, `--table=${TABLE}`, '--create', ...flags, file]),
  );
}

function serving<T>(warehouse: string, backends: number, work: (sql: Sql, url: URL) => Promise<T>): Promise<T> {
  return withServer(warehouse, backends, (client) =>
    work(async (sql, params) => (await client.json({ sql, params })).rows, client.url),
  );
}

async function recallOf(
  { neighbours }: PreparedData,
  queries: readonly Float32Array[],
  search: (query: number[], k: number) => Promise<readonly (readonly unknown[])[]>,
): Promise<Record<string, number>> {
  const recall: Record<string, number> = {};
  for (const k of KS) {
    const found: number[][] = [];
    for (const query of queries) found.push((await search([...query], k)).map(([id]) => Number(id)));
    recall[`recall@${k}`] = rounded(overlap(found, neighbours.slice(0, queries.length), k), 4);
  }
  return recall;
}

async function grebeRecall(warehouse: string, data: DataSet, queryCount?: number): Promise<Record<string, number>> {
  const prepared = await prepareData(data);
  const ranked = `SELECT id FROM ${TABLE} ORDER BY ${data.metric}_distance_approximate(embedding, ?)`;
  return serving(warehouse, 0, (sql) =>
    recallOf(prepared, prepared.queries.slice(0, queryCount), (query, k) => sql(`${ranked} LIMIT ${k}`, [query])),
  );
}

async function loadWithJava(warehouse: string, data: DataSet, buckets: string): Promise<Usage> {
  const prepared = await prepareData(data);
  const table = { warehouse, table: TABLE };
  const columns = [
    { name: 'id', type: 'BIGINT' },
    { name: 'embedding', type: `VECTOR<FLOAT, ${data.dimension}>` },
  ];
  const options = { ...indexed('ivf-rq', data.metric), ...JAVA_TUNING, bucket: buckets };
  const java = await JavaOracle.start();
  try {
    await java.create(table, { columns, primaryKey: ['id'], options });
    const usage = await measure(() =>
      java.bulkLoad(table, { vectorsFile: prepared.vectorsFile, dimension: data.dimension }),
    );
    const recall = await recallOf(
      prepared,
      prepared.queries.slice(0, COMPARED_QUERIES),
      async (vector, k) => (await java.search(table, { column: 'embedding', vector, k, select: ['id'] })).rows,
    );
    return { ...usage, ...recall };
  } finally {
    await java.close();
  }
}

async function againstJava(data: DataSet): Promise<Results> {
  const [file] = await Promise.all([npyOf(data), setUpJava()]);
  const { buckets, ...ours } = await withScratchFolder(async (warehouse) => ({
    ...(await importInto(`--warehouse=${warehouse}`, file, `--metric=${data.metric}`)),
    ...(await grebeRecall(warehouse, data, COMPARED_QUERIES)),
    buckets: (await new Warehouse(new LocalStorage(warehouse)).table('default', 'items')).schema.options.bucket!,
  }));
  const theirs = await withScratchFolder((warehouse) => loadWithJava(warehouse, data, buckets));
  console.log(`${buckets} buckets. Grebe's time is the whole command; Java's leaves out its start and CREATE TABLE.`);
  console.log("A plug-in over paimon-vindex's native library stands in for paimon-vector and its JNI library.");
  const ratio = (clock: 'seconds' | 'cpuSeconds'): number => rounded(theirs[clock] / ours[clock], 1);
  return { Grebe: ours, Java: theirs, ratio: { seconds: ratio('seconds'), cpuSeconds: ratio('cpuSeconds') } };
}

async function million(backends: number): Promise<Results> {
  const loads: Record<string, [file: string, ...flags: string[]]> = {
    'generated key': [await npyOf(CLUSTERED, COPIES_IN_A_MILLION)],
    'shuffled key': [await shuffledArrowOf(CLUSTERED, COPIES_IN_A_MILLION), '--primary-key=id'],
  };
  const results: Results = {};
  for (const [name, args] of Object.entries(loads)) {
    results[name] = await withScratchFolder((warehouse) =>
      backends === 0
        ? importInto(`--warehouse=${warehouse}`, ...args)
        : serving(warehouse, backends, (_, url) => importInto(`--url=${url.origin}`, ...args)),
    );
  }
  return results;
}

async function recallByBuckets(data: DataSet): Promise<Results> {
  const file = await npyOf(data);
  const results: Results = {};
  for (const buckets of [1, 8, 32]) {
    results[`${buckets} buckets`] = await withScratchFolder(async (warehouse) => ({
      ...(await importInto(`--warehouse=${warehouse}`, file, `--metric=${data.metric}`, `--buckets=${buckets}`)),
      ...(await grebeRecall(warehouse, data)),
    }));
  }
  return results;
}

async function smallWrites(): Promise<Results> {
  const { queries } = await prepareData(CLUSTERED);
  const file = await npyOf(CLUSTERED, COPIES_IN_A_MILLION);
  const results: Results = {};
  const time = async (name: string, write: (at: number) => Promise<unknown>): Promise<void> => {
    const times: number[] = [];
    for (let at = 0; at < SMALL_WRITES; at++) {
      const started = performance.now();
      await write(at);
      times.push(rounded(performance.now() - started, 1));
    }
    const p95 = times.toSorted((a, b) => a - b)[Math.floor(0.95 * SMALL_WRITES)];
    results[name] = { 'first ms': times[0], 'median ms': median(times), 'p95 ms': p95 };
  };
  await withScratchFolder(async (warehouse) => {
    await importInto(`--warehouse=${warehouse}`, file);
    await serving(warehouse, 0, async (sql) => {
      for (const table of ['1M rows', 'empty']) {
        // Scattered over the stored keys, so that an insert into the large table also replaces a row.
        await time(`INSERT, ${table}`, (at) =>
          sql(`INSERT INTO ${TABLE} VALUES (?, ?)`, [4999 * at, [...queries[at]!]]),
        );
        const offset = table === 'empty' ? 0 : 1;
        await time(`DELETE, ${table}`, (at) => sql(`DELETE FROM ${TABLE} WHERE id = ?`, [4999 * at + offset]));
        await sql(`TRUNCATE TABLE ${TABLE}`);
      }
    });
  });
  return results;
}

const CASES: Readonly<Record<string, () => Promise<Results>>> = {
  'java-fashion': () => againstJava(FASHION_MNIST),
  'java-clustered': () => againstJava(CLUSTERED),
  million: () => million(0),
  'million-http': () => million(2),
  'recall-fashion': () => recallByBuckets(FASHION_MNIST),
  'recall-wordnet': () => recallByBuckets(WORDNET_GLOSSES),
  'small-writes': smallWrites,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES);
const unknown = chosen.find((name) => !Object.hasOwn(CASES, name));
if (unknown) throw new Error(`There is no case ${unknown}. Choose from: ${Object.keys(CASES).join(', ')}.`);
console.log(`${machine()}, ${cpus().length} cores`);
for (const name of chosen) {
  console.log(`\n${name}`);
  console.table(await CASES[name]!());
}
