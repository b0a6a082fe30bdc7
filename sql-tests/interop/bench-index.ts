// Times VectorSearcher beside paimon-vindex on the same IVF-RQ file, one thread each. `npm run bench:index` runs it.

import { statSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { GiB } from '../../core/limits.ts';
import type { Hits, IndexSource } from '../../lake-reader/search/request.ts';
import { VectorSearcher } from '../../lake-reader/search/searcher.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import {
  clustered,
  type DataSet,
  FASHION_MNIST,
  KS,
  machine,
  median,
  overlap,
  prepareData,
  QUERIES,
  rounded,
  withPeer,
} from './benchmarking.ts';
import type { LineProcess } from './line-process.ts';
import type { IndexBuild } from './protocol.ts';
import { cached, fingerprint, INTEROP } from './setup.ts';

const ROUNDS = 7;
/** Upstream's defaults at these sizes. */
const SETTINGS = { bits: 4, nlist: 256, nprobe: 16 } as const;

type Round = Readonly<{ ids: number[][]; ms: number }>;
type PeerRound = Readonly<{ ids: number[][]; singleMs: number; batchMs: number }>;

/** A folder with the file `index`. */
function prepareIndex({ name, dimension }: DataSet, vectorsFile: string): Promise<string> {
  const sources = fingerprint([join(INTEROP, 'clustered-vectors.ts'), join(INTEROP, 'python', 'requirements.txt')]);
  return cached(`bench-index-${name}`, JSON.stringify([SETTINGS, sources]), async (folder) => {
    console.error(`Indexing ${name} with paimon-vindex...`);
    const indexFile = join(folder, 'index');
    const build: IndexBuild = { ...SETTINGS, vectorsFile, dimension, indexFile, type: 'ivf-rq', metric: 'l2' };
    await withPeer(cpus().length, (builder) => builder.call('buildIndex', build));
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
        widthK: k,
        range: null,
        nprobe: SETTINGS.nprobe,
        probeMargin: 0,
        totalRows: source.rowCount,
        bound: 'statistical',
        sharedThreshold: null,
      }),
    );
  }
  return { ms: (performance.now() - started) / queries.length, ids: found.map(({ rows }) => [...rows]) };
}

async function compare(data: DataSet, peer: LineProcess): Promise<Record<string, object>> {
  const { vectorsFile, queriesFile, queries, neighbours } = await prepareData(data);
  const folder = await prepareIndex(data, vectorsFile);
  const files = { indexFile: join(folder, 'index'), queriesFile };
  const rowCount = statSync(vectorsFile).size / (data.dimension * 4);
  const fileSize = statSync(files.indexFile).size;
  const source: IndexSource = { kind: 'index', path: 'index', fileSize, rowCount, allowed: null };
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

await withPeer(1, async (peer) => {
  const results: Record<string, object> = {};
  for (const data of [FASHION_MNIST, clustered(100_000)]) Object.assign(results, await compare(data, peer));
  console.log(`${machine()}, ${JSON.stringify(SETTINGS)}`);
  console.log(`Time per query: the median of ${ROUNDS} interleaved rounds of ${QUERIES} queries, both sides warm.`);
  console.table(results);
});
