// Times VectorSearcher beside paimon-vindex on the same IVF-RQ file, one thread each. `npm run bench:index` runs it.

import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { GiB } from '../../core/limits.ts';
import type { Hits, IndexSource } from '../../lake-reader/search/request.ts';
import { VectorSearcher } from '../../lake-reader/search/searcher.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import { clusteredVectors } from './clustered-vectors.ts';
import { FASHION_MNIST_DIMENSION, loadFashionMnist } from './fashion-mnist.ts';
import { LineProcess } from './line-process.ts';
import type { IndexBuild } from './protocol.ts';
import { cached, fingerprint, INTEROP, setUpPython } from './setup.ts';
import { writeVectorFile } from './vector-files.ts';

const QUERIES = 500;
const ROUNDS = 7;
const KS = [10, 100];
/** Upstream's defaults at these sizes. */
const SETTINGS = { bits: 4, nlist: 256, nprobe: 16 } as const;

type DataSet = Readonly<{
  name: string;
  rows: number;
  dimension: number;
  load(): Readonly<{ vectors: Float32Array; queries: Float32Array }>;
}>;
type Round = Readonly<{ ids: number[][]; ms: number }>;
type PeerRound = Readonly<{ ids: number[][]; singleMs: number; batchMs: number }>;

const DATA_SETS: readonly DataSet[] = [
  {
    name: 'fashion-mnist',
    rows: 60_000,
    dimension: FASHION_MNIST_DIMENSION,
    load: () => ({
      vectors: loadFashionMnist('train').vectors,
      queries: loadFashionMnist('test').vectors.subarray(0, QUERIES * FASHION_MNIST_DIMENSION),
    }),
  },
  {
    name: 'clustered',
    rows: 100_000,
    dimension: 768,
    load() {
      const all = clusteredVectors(this.rows + QUERIES, this.dimension, 1);
      return { vectors: all.subarray(QUERIES * this.dimension), queries: all.subarray(0, QUERIES * this.dimension) };
    },
  },
];

async function startPeer(threads: number): Promise<LineProcess> {
  const env = { RAYON_NUM_THREADS: String(threads), OPENBLAS_NUM_THREADS: String(threads) };
  return new LineProcess(await setUpPython(), ['-B', join(INTEROP, 'python', 'index_peer.py')], env);
}

/** A folder with the files `index`, `queries` and `neighbours`. */
function prepare(data: DataSet): Promise<string> {
  const { name, rows, dimension } = data;
  const sources = fingerprint([join(INTEROP, 'clustered-vectors.ts'), join(INTEROP, 'python', 'requirements.txt')]);
  return cached(`bench-index-${name}`, JSON.stringify([rows, QUERIES, KS, SETTINGS, sources]), async (folder) => {
    console.error(`Indexing ${name} with paimon-vindex...`);
    const { vectors, queries } = data.load();
    const files = { vectorsFile: join(folder, 'vectors'), queriesFile: join(folder, 'queries'), dimension };
    writeVectorFile(files.vectorsFile, vectors);
    writeVectorFile(files.queriesFile, queries);
    const builder = await startPeer(cpus().length);
    try {
      const build: IndexBuild = {
        ...files,
        ...SETTINGS,
        indexFile: join(folder, 'index'),
        type: 'ivf-rq',
        metric: 'l2',
      };
      await builder.call('buildIndex', build);
      const neighbours = await builder.call('exactNeighbours', { ...files, k: Math.max(...KS) });
      writeFileSync(join(folder, 'neighbours'), JSON.stringify(neighbours));
    } finally {
      await builder.close();
      rmSync(files.vectorsFile);
    }
  });
}

async function timeGrebe(
  searcher: VectorSearcher,
  source: IndexSource,
  queries: readonly Float32Array[],
  k: number,
): Promise<Round> {
  const found: Hits[] = [];
  const started = performance.now();
  for (const query of queries) {
    found.push(
      await searcher.search({
        sources: [source],
        query,
        measure: 'l2',
        k,
        nprobe: SETTINGS.nprobe,
        totalRows: source.rowCount,
        bound: 'statistical',
        sharedThreshold: null,
      }),
    );
  }
  return { ms: (performance.now() - started) / queries.length, ids: found.map(({ rows }) => [...rows]) };
}

/** The share of each query's first k `wanted` ids that were found. */
function overlap(found: readonly number[][], wanted: readonly number[][], k: number): number {
  const shared = wanted.flatMap((ids, query) => ids.slice(0, k).filter((id) => found[query]!.includes(id)));
  return shared.length / (wanted.length * k);
}

function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1]!;
}

async function compare(data: DataSet, peer: LineProcess): Promise<Record<string, object>> {
  const folder = await prepare(data);
  const files = { indexFile: join(folder, 'index'), queriesFile: join(folder, 'queries') };
  const floats = new Float32Array(new Uint8Array(readFileSync(files.queriesFile)).buffer);
  const queries = Array.from({ length: QUERIES }, (_, at) =>
    floats.slice(at * data.dimension, (at + 1) * data.dimension),
  );
  const neighbours: number[][] = JSON.parse(readFileSync(join(folder, 'neighbours'), 'utf8'));
  const fileSize = statSync(files.indexFile).size;
  const source: IndexSource = { kind: 'index', path: 'index', fileSize, rowCount: data.rows, allowed: null };
  const searcher = new VectorSearcher(new LocalStorage(folder), 1 * GiB);

  const results: Record<string, object> = {};
  for (const k of KS) {
    const rounds: Readonly<{ ours: Round; theirs: PeerRound }>[] = [];
    for (let round = 0; round <= ROUNDS; round++) {
      const ours = await timeGrebe(searcher, source, queries, k);
      const theirs = await peer.call<PeerRound>('timeIndex', { ...files, k, nprobe: SETTINGS.nprobe });
      // Round 0 warms both sides.
      if (round > 0) rounds.push({ ours, theirs });
    }
    const ms = median(rounds.map(({ ours }) => ours.ms));
    const singleMs = median(rounds.map(({ theirs }) => theirs.singleMs));
    const batchMs = median(rounds.map(({ theirs }) => theirs.batchMs));
    const { ours, theirs } = rounds[0]!;
    const rounded = (value: number, digits: number): number => Number(value.toFixed(digits));
    results[`${data.name}, K=${k}`] = {
      'Grebe ms': rounded(ms, 3),
      'peer single ms': rounded(singleMs, 3),
      'peer batch ms': rounded(batchMs, 3),
      ratio: rounded(Math.min(singleMs, batchMs) / ms, 1),
      'same ids': rounded(overlap(ours.ids, theirs.ids, k), 5),
      recall: rounded(overlap(ours.ids, neighbours, k), 4),
      'peer recall': rounded(overlap(theirs.ids, neighbours, k), 4),
    };
  }
  return results;
}

const peer = await startPeer(1);
try {
  const results: Record<string, object> = {};
  for (const data of DATA_SETS) Object.assign(results, await compare(data, peer));
  console.log(`${cpus()[0]?.model} (${process.arch}), Node ${process.version}, ${JSON.stringify(SETTINGS)}`);
  console.log(`Time per query: the median of ${ROUNDS} interleaved rounds of ${QUERIES} queries, both sides warm.`);
  console.table(results);
} finally {
  await peer.close();
}
