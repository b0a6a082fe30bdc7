// LanceDB as a peer: in this process, with the same rows, and with the settings that serve it best.

import { createRequire } from 'node:module';
import { join } from 'node:path';
import type * as Arrow from 'apache-arrow';
import { rowsOf } from './bench-query-tables.ts';
import { timeEach } from './bench-query-timing.ts';
import { type DataSet, median, overlap, prepareData } from './benchmarking.ts';
import { cached, run } from './setup.ts';
import { readVectorFile } from './vector-files.ts';

/** It needs an older Arrow than Grebe's, so it is installed apart. */
const PACKAGES = ['@lancedb/lancedb@0.37.1', 'apache-arrow@18.1.0'];

// The parts of its interface that are used here.
type VectorQuery = AsyncIterable<Arrow.RecordBatch> & {
  distanceType(metric: string): VectorQuery;
  select(columns: readonly string[]): VectorQuery;
  where(predicate: string): VectorQuery;
  limit(k: number): VectorQuery;
  nprobes(count: number): VectorQuery;
  refineFactor(factor: number): VectorQuery;
  ef(width: number): VectorQuery;
  bypassVectorIndex(): VectorQuery;
  toArrow(options?: { maxBatchLength: number }): Promise<Arrow.Table>;
};
type Table = {
  vectorSearch(query: readonly number[]): VectorQuery;
  createIndex(column: string, options: { config: unknown }): Promise<void>;
};
type Connection = {
  createTable(name: string, rows: Arrow.Table): Promise<Table>;
  openTable(name: string): Promise<Table>;
};
type LanceDb = {
  connect(folder: string): Promise<Connection>;
  Index: Record<'bitmap' | 'ivfRq' | 'ivfFlat' | 'hnswSq', (options?: object) => unknown>;
};

const INDEXES = {
  ivf_rq_8bit: { kind: 'ivfRq', options: { numBits: 8 } },
  ivf_rq_1bit: { kind: 'ivfRq', options: { numBits: 1 } },
  ivf_flat: { kind: 'ivfFlat', options: {} },
  hnsw_sq: { kind: 'hnswSq', options: {} },
} as const;
export type LanceIndex = keyof typeof INDEXES;
export const LANCE_INDEXES = Object.keys(INDEXES) as LanceIndex[];
const LISTS = 256;

export type LanceSettings = Readonly<{ index: LanceIndex | 'none'; width?: number; refine?: number }>;
export type LanceSearch = Readonly<{ k: number; columns: readonly string[]; where?: string }>;
export const WANTED_RECALL = 0.96;
const PROBES = [4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 160, 192, LISTS];
const GRAPH_WIDTHS = [1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64];
/** A setting this many times slower than the best so far cannot win once it is wider. */
const HOPELESS = 1.5;

/** One copy of a data set for each kind of index, each with a bitmap index on `band`. */
export class LancePeer {
  readonly #tables: ReadonlyMap<LanceIndex, Table>;
  readonly #metric: string;

  private constructor(tables: ReadonlyMap<LanceIndex, Table>, metric: string) {
    this.#tables = tables;
    this.#metric = metric;
  }

  static async open(data: DataSet, indexes: readonly LanceIndex[]): Promise<LancePeer> {
    const installed = await cached('lancedb', PACKAGES.join(), async (folder) => {
      await run('npm', ['install', '--prefix', folder, '--no-audit', '--no-fund', '--save-exact', ...PACKAGES]);
    });
    const require = createRequire(join(installed, 'package.json'));
    const lance: LanceDb = require('@lancedb/lancedb');
    const tables = new Map<LanceIndex, Table>();
    for (const index of indexes) {
      const { kind, options } = INDEXES[index];
      // One graph over all rows is the fastest.
      const config = { ...options, distanceType: data.metric, numPartitions: kind === 'hnswSq' ? 1 : LISTS };
      const folder = await cached(
        `bench-lancedb-${data.name}-${index}`,
        JSON.stringify([PACKAGES, config]),
        async (target) => {
          console.error(`Loading ${data.name} into LanceDB under ${index}...`);
          const table = await (await lance.connect(target)).createTable(
            'items',
            await arrowTable(require('apache-arrow'), data),
          );
          await table.createIndex('band', { config: lance.Index.bitmap() });
          await table.createIndex('embedding', { config: lance.Index[kind](config) });
        },
      );
      tables.set(index, await (await lance.connect(folder)).openTable('items'));
    }
    return new LancePeer(tables, data.metric);
  }

  /** Filters apply before the search, which is its default. */
  async search(
    query: readonly number[],
    { k, columns, where }: LanceSearch,
    settings: LanceSettings,
  ): Promise<Arrow.Table> {
    const { index, width, refine } = settings;
    const table = index === 'none' ? [...this.#tables.values()][0]! : this.#tables.get(index)!;
    let search = table
      .vectorSearch(query)
      .distanceType(this.#metric)
      .select([...columns, '_distance'])
      .limit(k);
    if (where) search = search.where(where);
    if (refine) search = search.refineFactor(refine);
    if (index === 'none') search = search.bypassVectorIndex();
    else search = index === 'hnsw_sq' ? search.ef(Math.ceil(width! * k * (refine ?? 1))) : search.nprobes(width!);
    return search.toArrow({ maxBatchLength: 8192 });
  }

  async ids(query: readonly number[], wanted: LanceSearch, settings: LanceSettings): Promise<number[]> {
    const found = await this.search(query, { ...wanted, columns: ['id'] }, settings);
    return [...(found.getChild('id')?.toArray() ?? [])];
  }

  /** The fastest settings that reach the wanted recall on these very queries. */
  async tune(queries: readonly number[][], wanted: LanceSearch, exact: readonly number[][]): Promise<LanceSettings> {
    const ladders = [...this.#tables.keys()].flatMap((index) =>
      (index === 'ivf_flat' ? [undefined] : index === 'ivf_rq_1bit' ? [2, 4] : [undefined, 2]).map((refine) =>
        (index === 'hnsw_sq' ? GRAPH_WIDTHS : PROBES).map((width): LanceSettings => ({ index, width, refine })),
      ),
    );
    let best = { settings: { index: 'none' } as LanceSettings, ms: Number.POSITIVE_INFINITY };
    for (const ladder of [...ladders, [best.settings]]) {
      for (const settings of ladder) {
        const ask = (query: readonly number[]): Promise<number[]> => this.ids(query, wanted, settings);
        // The quickest of a few tries is spared both cold lists and a busy machine.
        const tries = await timeEach([...queries.slice(0, 3), ...queries.slice(0, 3)], ask);
        if (Math.min(...tries.times) > HOPELESS * best.ms) break;
        const { answers } = await timeEach(queries, ask);
        if (overlap(answers, exact, wanted.k) >= WANTED_RECALL) {
          const ms = median((await timeEach(queries, (query) => this.search(query, wanted, settings))).times);
          if (ms < best.ms) best = { settings, ms };
          break;
        }
      }
    }
    return best.settings;
  }
}

async function arrowTable(arrow: typeof Arrow, data: DataSet): Promise<Arrow.Table> {
  const item = new arrow.Field('item', new arrow.Float32(), true);
  const type = new arrow.FixedSizeList(data.dimension, item);
  const all = readVectorFile((await prepareData(data)).vectorsFile);
  const integers = (values: Int32Array): Arrow.Data => arrow.makeData({ type: new arrow.Int32(), data: values });
  const batches = [...rowsOf(all, data.dimension)].map(({ ids, bands, vectors }) => {
    const child = arrow.makeData({ type: item.type, data: vectors });
    const embedding = arrow.makeData({ type, length: ids.length, child });
    return new arrow.RecordBatch({ id: integers(ids), band: integers(bands), embedding });
  });
  return new arrow.Table(batches);
}
