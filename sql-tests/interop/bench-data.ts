// The data sets of the targets, and their exact answers.

import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { clustered } from '../../deploy/bench/clustered.ts';
import type { Contender } from '../../deploy/bench/contender.ts';
import { exactNeighbours } from '../../deploy/bench/exact.ts';
import type { Course } from '../../deploy/bench/measure.ts';
import { rowsWhere, type Vectors } from '../../deploy/bench/vectors.ts';
import { type DataSet, FASHION_MNIST, KS, vectorsOf, WORDNET_GLOSSES } from './benchmarking.ts';
import { cached } from './setup.ts';

/** Vectors, with the number of buckets that Grebe's table of them has. */
export type BenchData = Vectors & Readonly<{ buckets: number }>;

/** From this many rows on, a set has fewer queries, and peers get only the indexes that build in minutes. */
export const MANY_ROWS = 1_000_000;

function generated(rows: number, dimension: number, buckets = 1, seed = 1): BenchData {
  const data = clustered({ rows, dimension, metric: 'l2', seed, queries: rows < MANY_ROWS ? 250 : 100 });
  return { ...data, name: `${data.name}-seed${seed}`, buckets };
}

async function stored(set: DataSet): Promise<BenchData> {
  const data = await vectorsOf(set);
  // Not the first half, since WordNet's queries are in the order of their topics.
  return { ...data, queries: data.queries.filter((_, at) => at % 2 === 0), buckets: 1 };
}

export const DATA_SETS = {
  fashion: () => stored(FASHION_MNIST),
  wordnet: () => stored(WORDNET_GLOSSES),
  '1m': async () => generated(1_000_000, 768),
  '10m': async () => generated(10_000_000, 128),
  article: async () => generated(1_000_000, 2048, 32),
  /** Kept out of all tuning, so no case runs it unless it is named. */
  'held-out': async () => generated(200_000, 512, 1, 90_210),
} satisfies Record<string, () => Promise<BenchData>>;

export type DataName = keyof typeof DATA_SETS;

export function everyTenthRow(data: BenchData): BenchData {
  const blocks = (): AsyncIterable<Float32Array> => rowsWhere(data, (row) => row % 10 === 0);
  return { ...data, name: `${data.name}-tenth`, rows: Math.ceil(data.rows / 10), blocks };
}

/** For the stamps of caches. The generator makes queries as it makes rows, so a change to it shows in them. */
export function digestOf({ rows, queries }: Vectors): string {
  return createHash('sha256')
    .update(JSON.stringify([rows, queries[0]]))
    .digest('hex');
}

/** A value that is worked out once for the same `inputs`. */
export async function remembered<Value>(name: string, inputs: string, compute: () => Promise<Value>): Promise<Value> {
  const folder = await cached(name, inputs, async (target) => {
    writeFileSync(join(target, 'value'), serialize(await compute()));
  });
  return deserialize(readFileSync(join(folder, 'value')));
}

/** The first queries, fewer as K grows, with their exact answers. */
export async function questionsOf(
  data: Vectors,
  k: number,
  most = data.queries.length,
): Promise<Omit<Course, 'contender'>> {
  const depth = Math.max(k, ...KS);
  const queries = data.queries.slice(0, Math.ceil(50_000 / depth));
  const exact = await remembered(`bench-exact-${data.name}-${depth}`, `${digestOf(data)} ${queries.length}`, () =>
    exactNeighbours({ ...data, queries }, depth),
  );
  return { queries: queries.slice(0, most), exact };
}

export async function coursesOf(
  data: Vectors,
  k: number,
  contenders: readonly Contender[],
  most?: number,
): Promise<Course[]> {
  const questions = await questionsOf(data, k, most);
  return contenders.map((contender) => ({ ...questions, contender }));
}
