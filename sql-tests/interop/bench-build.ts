// Times IVF-RQ builds beside paimon-vindex, one thread each, from vectors in memory to a file. `npm run bench:build`
// runs it.

import { join } from 'node:path';
import { GiB } from '../../core/limits.ts';
import type { IndexSource } from '../../lake-reader/search/request.ts';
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
  rounded,
  WORDNET_GLOSSES,
  withPeer,
} from './benchmarking.ts';
import { buildIndexFile, indexSource, inputOfFloats } from './index-input.ts';
import type { LineProcess } from './line-process.ts';
import type { BuiltIndex, IndexBuild } from './protocol.ts';
import { withScratchFolder } from './setup.ts';
import { readVectorFile } from './vector-files.ts';

const ROUNDS = 3;
/** Upstream's default. The list count and the probe width are its defaults too. */
const BITS = 4;

type Times = Pick<BuiltIndex, 'elapsedMs' | 'cpuMs'>;

async function timed(work: () => Promise<unknown>): Promise<Times> {
  const [started, cpuStarted] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpuStarted);
  return { elapsedMs: performance.now() - started, cpuMs: (user + system) / 1000 };
}

async function compare(data: DataSet, peer: LineProcess, folder: string): Promise<Record<string, number>> {
  const { dimension, metric } = data;
  const { vectorsFile, queries, neighbours } = await prepareData(data);
  const vectors = readVectorFile(vectorsFile);
  const shared = { type: 'ivf-rq', dimension, metric, bits: BITS } as const;
  const build: IndexBuild = { ...shared, vectorsFile, indexFile: join(folder, 'peer') };
  const rounds: Readonly<{ ours: Times; theirs: BuiltIndex }>[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const theirs = await peer.call<BuiltIndex>('buildIndex', build);
    const input = inputOfFloats({ ...shared, column: 'embedding', listCount: theirs.nlist }, vectors);
    rounds.push({ theirs, ours: await timed(() => buildIndexFile(folder, `grebe-${round}`, input)) });
  }

  const { nlist, vectors: rows } = rounds[0]!.theirs;
  const nprobe = Math.max(8, Math.ceil(nlist / 16));
  const searcher = new VectorSearcher(new LocalStorage(folder), 1 * GiB);
  const recall = async (source: IndexSource, k: number): Promise<number> => {
    const measure = metric === 'cosine' ? 'cosine_distance' : metric;
    const request = {
      sources: [source],
      measure,
      k,
      nprobe,
      probeMargin: 0,
      totalRows: rows,
      bound: 'deterministic',
      sharedThreshold: null,
    } as const;
    const found: number[][] = [];
    for (const query of queries) found.push([...(await searcher.search({ ...request, query })).rows]);
    return rounded(overlap(found, neighbours, k), 4);
  };
  const seconds = (side: 'ours' | 'theirs', clock: keyof Times): number =>
    median(rounds.map((round) => round[side][clock])) / 1000;
  const result: Record<string, number> = {
    nlist,
    nprobe,
    'Grebe s': rounded(seconds('ours', 'elapsedMs'), 2),
    'peer s': rounded(seconds('theirs', 'elapsedMs'), 2),
    ratio: rounded(seconds('theirs', 'elapsedMs') / seconds('ours', 'elapsedMs'), 1),
    'CPU ratio': rounded(seconds('theirs', 'cpuMs') / seconds('ours', 'cpuMs'), 1),
  };
  for (const k of KS) {
    result[`recall@${k}`] = await recall(indexSource(folder, 'grebe-0', rows), k);
    result[`peer @${k}`] = await recall(indexSource(folder, 'peer', rows), k);
  }
  return result;
}

await withPeer(1, async (peer) => {
  const results: Record<string, object> = {};
  for (const data of [FASHION_MNIST, WORDNET_GLOSSES, clustered(200_000)]) {
    results[data.name] = await withScratchFolder((folder) => compare(data, peer, folder));
  }
  console.log(`${machine()}, ${BITS} bits`);
  console.log(
    `The median of ${ROUNDS} interleaved builds. Grebe searches both files for recall, scoring every probed row.`,
  );
  console.table(results);
});
