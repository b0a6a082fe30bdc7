// LanceDB as a peer: in this process, with the same rows, and under each kind of index that may serve it best.

import type * as Arrow from 'apache-arrow';
import { GiB, MiB } from '../../core/limits.ts';
import {
  type Ask,
  asking,
  type Contender,
  graphLadder,
  type Ladder,
  probeLadder,
  refinedSettings,
} from './contender.ts';
import { LANCEDB_VERSION, type LanceDb, type LanceTable } from './lancedb-package.ts';
import { copyByLinks } from './links.ts';
import { withProgress } from './progress.ts';
import { rowsOf, type Vectors } from './vectors.ts';

const INDEXES = {
  'IVF_RQ 8 bits': { kind: 'ivfRq', options: { numBits: 8 }, refineFactors: [0, 2] },
  'HNSW SQ': { kind: 'hnswSq', options: { numPartitions: 1 }, refineFactors: [0, 2] },
  'IVF_RQ 1 bit': { kind: 'ivfRq', options: { numBits: 1 }, refineFactors: [2, 4, 8] },
  'IVF flat': { kind: 'ivfFlat', options: {}, refineFactors: [0] },
} as const;
export type LanceIndex = keyof typeof INDEXES;
export const LANCE_INDEXES = Object.keys(INDEXES) as LanceIndex[];

const NO_INDEX = 'no index';
/** Each write makes a fragment, and few large ones are searched fastest. */
const WRITE_BYTES = 512 * MiB;
/** Measuring this many bytes of vectors can win only under a filter or for a huge K, and merely trying it takes minutes. */
const SLOW_SCAN_BYTES = 4 * GiB;
/** Past this K a graph is no use, and re-ranking several times K rows costs more than measuring them all. */
export const LARGE_K = 1000;

/** A folder that `build` has filled from `inputs`, now or earlier. */
export type Store = (name: string, inputs: string, build: (folder: string) => Promise<void>) => Promise<string>;

/** One table for each kind of index. They share their data files. */
export async function lanceContender(
  lance: LanceDb,
  data: Vectors,
  wanted: readonly LanceIndex[],
  store: Store,
): Promise<Contender> {
  // It refuses IVF_RQ for any other dimension.
  const indexes = wanted.filter((index) => INDEXES[index].kind !== 'ivfRq' || data.dimension % 8 === 0);
  const distanceType = data.metric === 'inner_product' ? 'dot' : data.metric;
  // Rounded down, since each list that it probes has a fixed cost.
  const lists = 2 ** Math.floor(Math.log2(data.rows) / 2);
  const open = async (folder: string): Promise<LanceTable> => (await lance.connect(folder)).openTable('items');
  const plain = await store('rows', LANCEDB_VERSION, (folder) => writeRows(lance, data, folder));
  const tables = new Map<string, LanceTable>([[NO_INDEX, await open(plain)]]);
  for (const index of indexes) {
    const { kind, options } = INDEXES[index];
    const config = { numPartitions: lists, distanceType, ...options };
    const folder = await store(index, JSON.stringify([LANCEDB_VERSION, config]), async (target) => {
      console.error(`Indexing ${data.name} in LanceDB with ${index}...`);
      copyByLinks(plain, target);
      await (await open(target)).createIndex('embedding', { config: lance.Index[kind](config) });
    });
    tables.set(index, await open(folder));
  }

  // Filters apply before the search, which is its default.
  const ask: Ask = async (query, { k, withVectors, where }, { index, nprobe, ef, refine }) => {
    const columns = withVectors ? ['id', 'embedding', '_distance'] : ['id', '_distance'];
    let search = tables.get(index!)!.vectorSearch(query).distanceType(distanceType).select(columns).limit(k);
    if (where) search = search.where(where);
    if (refine) search = search.refineFactor(refine);
    if (nprobe) search = search.nprobes(nprobe);
    if (ef) search = search.ef(ef);
    if (index === NO_INDEX) search = search.bypassVectorIndex();
    return { ids: (await search.toArrow({ maxBatchLength: 8192 })).getChild('id')?.toArray() ?? [] };
  };
  const laddersOf = (index: LanceIndex, k: number): Ladder[] => {
    const { kind, refineFactors } = INDEXES[index];
    if (k > LARGE_K && kind === 'hnswSq') return [];
    return refinedSettings(index, k > LARGE_K ? refineFactors.slice(0, 1) : refineFactors).map((setting) =>
      kind === 'hnswSq' ? graphLadder(setting, k) : probeLadder(setting, lists, data.rows, k),
    );
  };
  return {
    name: 'LanceDB',
    ...asking(ask),
    ladders: ({ k, where }) => {
      const mayScan = where || 100 * k >= data.rows || 4 * data.rows * data.dimension < SLOW_SCAN_BYTES;
      return [...indexes.flatMap((index) => laddersOf(index, k)), ...(mayScan ? [[{ index: NO_INDEX }]] : [])];
    },
  };
}

function writeRows({ arrow, connect, Index }: LanceDb, data: Vectors, folder: string): Promise<void> {
  const item = new arrow.Field('item', new arrow.Float32(), true);
  const type = new arrow.FixedSizeList(data.dimension, item);
  const integers = (values: Int32Array): Arrow.Data => arrow.makeData({ type: new arrow.Int32(), data: values });
  return withProgress(`Loading ${data.name} into LanceDB`, data.rows, async (advance) => {
    const connection = await connect(folder);
    const batches: Arrow.RecordBatch[] = [];
    let table: LanceTable | undefined;
    let [bytes, rowsLeft] = [0, data.rows];
    for await (const { ids, bands, vectors } of rowsOf(data)) {
      const child = arrow.makeData({ type: item.type, data: vectors });
      const embedding = arrow.makeData({ type, length: ids.length, child });
      batches.push(new arrow.RecordBatch({ id: integers(ids), band: integers(bands), embedding }));
      bytes += vectors.byteLength;
      rowsLeft -= ids.length;
      await advance(ids.length);
      if (bytes < WRITE_BYTES && rowsLeft > 0) continue;
      const rows = new arrow.Table(batches.splice(0));
      if (table) await table.add(rows);
      else table = await connection.createTable('items', rows);
      bytes = 0;
    }
    await table!.createIndex('band', { config: Index.bitmap() });
  });
}
