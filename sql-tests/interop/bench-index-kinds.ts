// Builds each kind of index with Grebe and with paimon-vindex, at upstream's defaults, and times their searches on one
// thread. `npm run bench:kinds` runs it.

import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { VECTOR_INDEX_TYPES, type VectorIndexType } from '../../core/index-types.ts';
import { MiB } from '../../core/limits.ts';
import { type Course, type Entry, measure, tryOut } from '../../deploy/bench/measure.ts';
import { figure, markdown } from '../../deploy/bench/tables.ts';
import { winner } from '../../deploy/bench/tune.ts';
import { firstFloats, type Vectors } from '../../deploy/bench/vectors.ts';
import { automaticListCount, withBuildSettings } from '../../lake-writer/index/options.ts';
import { DATA_SETS, digestOf, everyTenthRow, questionsOf } from './bench-data.ts';
import { FILE, type IndexFile, searcherContender, vindexContender } from './bench-indexes.ts';
import { KS, machine, withPeer } from './benchmarking.ts';
import { buildIndexFile, inputOfFloats, timed } from './index-input.ts';
import type { LineProcess } from './line-process.ts';
import type { BuiltIndex } from './protocol.ts';
import { CACHE, cached, withScratchFolder } from './setup.ts';
import { writeVectorFile } from './vector-files.ts';

const SETS = {
  fashion: DATA_SETS.fashion,
  wordnet: DATA_SETS.wordnet,
  'wordnet-tenth': async () => everyTenthRow(await DATA_SETS.wordnet()),
};
const EFFORT = { rounds: 5, clients: [1], seconds: 0, longestPassSeconds: 0.15 };
/** Lists gain their signs on their third scan. */
const WARMING_PASSES = 3;

type Built = IndexFile & Readonly<{ cpuSeconds: number; bytes: number }>;
type Row = Record<string, string>;

const chosen = new Command()
  .addOption(new Option('--data <names...>').choices(Object.keys(SETS)).default(['fashion', 'wordnet']))
  .addOption(new Option('--kind <names...>').choices(VECTOR_INDEX_TYPES).default(VECTOR_INDEX_TYPES))
  .option('--options <json>', 'build options, named as paimon-vindex names them', (text) => JSON.parse(text), {})
  .option('--rebuild', "build Grebe's files again; the peer's are kept")
  .parse()
  .opts<{ data: (keyof typeof SETS)[]; kind: VectorIndexType[]; options: Record<string, string>; rebuild?: true }>();

/** Keeps a file with the processor time that it took. */
async function builtOnce(
  name: string,
  isStale: boolean,
  data: Vectors,
  build: (folder: string, vectors: Float32Array) => Promise<number>,
): Promise<Built> {
  const label = [data.name, name, ...Object.entries(chosen.options).flat()].join('-');
  if (isStale) rmSync(join(CACHE, `bench-kind-${label}`), { recursive: true, force: true });
  const folder = await cached(`bench-kind-${label}`, digestOf(data), async (target) => {
    console.error(`Building ${label}...`);
    const cpuMs = await build(target, await firstFloats(data.blocks(), data.rows * data.dimension));
    writeFileSync(join(target, 'cpu-ms'), String(cpuMs));
  });
  const cpuSeconds = Number(readFileSync(join(folder, 'cpu-ms'), 'utf8')) / 1000;
  return { label, folder, cpuSeconds, bytes: statSync(join(folder, FILE)).size };
}

function buildOurs(type: VectorIndexType, data: Vectors): Promise<Built> {
  const { dimension, metric } = data;
  const settings = Object.entries(chosen.options).map(([name, value]) => [`${type}.${name}`, value]);
  const options = withBuildSettings({ column: 'v', type, dimension, metric }, Object.fromEntries(settings));
  return builtOnce(`${type}-grebe`, chosen.rebuild === true, data, async (folder, vectors) => {
    return (await timed(() => buildIndexFile(folder, FILE, inputOfFloats(options, vectors)))).cpuMs;
  });
}

function buildTheirs(type: VectorIndexType, data: Vectors, peer: LineProcess): Promise<Built> {
  const { dimension, metric } = data;
  return builtOnce(`${type}-peer`, false, data, (folder, vectors) =>
    withScratchFolder(async (scratch) => {
      const files = { vectorsFile: join(scratch, 'vectors'), indexFile: join(folder, FILE) };
      writeVectorFile(files.vectorsFile, vectors);
      const request = { ...files, type, dimension, metric, options: chosen.options };
      return (await peer.call<BuiltIndex>('buildIndex', request)).cpuMs;
    }),
  );
}

function upstreamWidth(type: VectorIndexType, { rows }: Vectors, k: number): number {
  return type === 'diskann' ? Math.max(100, 2 * k) : Math.max(8, Math.ceil(automaticListCount(rows) / 16));
}

/** Upstream's width, or the first above it that reaches the recall. */
async function reaching(course: Course, k: number, width: number, recall: number): Promise<Entry> {
  for (let nprobe = width; ; nprobe = Math.ceil(nprobe * 1.05)) {
    const entry = { ...course, setting: { nprobe } };
    if ((await tryOut(entry, { k })).recall >= recall || nprobe > 4 * width) return entry;
  }
}

async function compare(type: VectorIndexType, data: Vectors, peer: LineProcess): Promise<[Row, Row[]]> {
  const [ours, theirs] = [await buildOurs(type, data), await buildTheirs(type, data, peer)];
  const names = { Data: data.name, Index: type };
  const pair = (values: readonly number[], format = figure): string => values.map((value) => format(value)).join(' / ');
  const recalls = (values: readonly number[]): string => pair(values, (recall) => recall.toFixed(4));
  const grebe = searcherContender(data, [ours]);
  const searches: Row[] = [];
  for (const k of KS) {
    const questions = await questionsOf(data, k);
    const nprobe = upstreamWidth(type, data, k);
    const peers = (await winner({ ...questions, contender: vindexContender(peer, data, theirs) }, { k }, [
      { nprobe },
    ]))!;
    const usual = { ...questions, contender: grebe, setting: { nprobe } };
    for (let pass = 1; pass < WARMING_PASSES; pass++) await tryOut(usual, { k });
    const atSameWidth = [(await tryOut(usual, { k })).recall, (await tryOut(peers, { k })).recall];
    const sides = await measure([await reaching(usual, k, nprobe, atSameWidth[1]!), peers], { k }, EFFORT);
    const ms = sides.map(({ qps }) => 1000 / qps[1]!);
    searches.push({
      ...names,
      K: String(k),
      'Recall at the same width': recalls(atSameWidth),
      Width: pair(sides.map(({ setting }) => setting.nprobe!)),
      Recall: recalls(sides.map(({ recall }) => recall)),
      'Mean ms': pair(ms),
      Ratio: figure(ms[1]! / ms[0]!),
    });
  }
  const build = {
    ...names,
    'CPU s': pair([ours.cpuSeconds, theirs.cpuSeconds]),
    Ratio: figure(theirs.cpuSeconds / ours.cpuSeconds),
    MiB: pair([ours.bytes / MiB, theirs.bytes / MiB]),
  };
  return [build, searches];
}

const results: [Row, Row[]][] = [];
for (const name of chosen.data) {
  const data = await SETS[name]();
  for (const type of chosen.kind) results.push(await withPeer(1, (peer) => compare(type, data, peer)));
}
console.log(`${machine()}. Each pair is Grebe / paimon-vindex, each on its own file.\n`);
console.log(markdown({ title: 'Builds.', rows: results.map(([build]) => build) }));
console.log(
  markdown({ title: 'Searches at equal or higher recall.', rows: results.flatMap(([, searches]) => searches) }),
);
