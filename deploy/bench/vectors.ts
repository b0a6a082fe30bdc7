import type { IndexMetric } from '../../core/distance.ts';
import { seededRandom } from '../../core/random.ts';

export type Query = readonly number[];

/** Rows to search, which are numbered from 0, and queries that are not among them. */
export type Vectors = Readonly<{
  name: string;
  dimension: number;
  metric: IndexMetric;
  rows: number;
  queries: readonly Query[];
  /** The rows end to end, a few megabytes at a time. Every call gives the same ones. */
  blocks(): AsyncIterable<Float32Array> | Iterable<Float32Array>;
}>;

/** What every contender is loaded with. */
export type Rows = Readonly<{ ids: Int32Array; bands: Int32Array; vectors: Float32Array }>;

/** A row's band has nothing to do with its vector. Filters on it pass 0.1%, 1%, 10% or the rest of the rows. */
const BAND_ENDS = [0.001, 0.011, 0.111, 1];

export async function* rowsOf(data: Pick<Vectors, 'blocks' | 'dimension'>): AsyncIterable<Rows> {
  const random = seededRandom(1);
  const bandAt = (share: number): number => BAND_ENDS.findIndex((end) => share < end);
  let next = 0;
  for await (const vectors of data.blocks()) {
    const ids = new Int32Array(vectors.length / data.dimension).map(() => next++);
    yield { ids, bands: ids.map(() => bandAt(random())), vectors };
  }
}

/** Nine digits give a float back; a double's seventeen would only lengthen the request. */
export function asQueries(floats: Float32Array, dimension: number): Query[] {
  return Array.from({ length: floats.length / dimension }, (_, at) =>
    Array.from(floats.subarray(at * dimension, (at + 1) * dimension), (value) => Number(value.toPrecision(9))),
  );
}

/** Only the rows whose number `keeps` accepts. It is asked once for each row, in order. */
export async function* rowsWhere(
  { blocks, dimension }: Pick<Vectors, 'blocks' | 'dimension'>,
  keeps: (row: number) => boolean,
): AsyncIterable<Float32Array> {
  let row = 0;
  for await (const block of blocks()) {
    const kept = new Float32Array(block.length);
    let length = 0;
    for (let at = 0; at < block.length; at += dimension) {
      if (!keeps(row++)) continue;
      kept.set(block.subarray(at, at + dimension), length);
      length += dimension;
    }
    if (length > 0) yield kept.subarray(0, length);
  }
}

/** The first `length` floats of the blocks, or all if there are fewer. */
export async function firstFloats(blocks: ReturnType<Vectors['blocks']>, length: number): Promise<Float32Array> {
  const floats = new Float32Array(length);
  let filled = 0;
  for await (const block of blocks) {
    const part = block.subarray(0, length - filled);
    floats.set(part, filled);
    filled += part.length;
    if (filled === length) break;
  }
  return floats.subarray(0, filled);
}
