// The cached tables of the benchmarks, in Grebe and in LanceDB.

import { join } from 'node:path';
import { type Client, withServer } from '../../deploy/bench/client.ts';
import { clustered } from '../../deploy/bench/clustered.ts';
import type { Contender } from '../../deploy/bench/contender.ts';
import { LANCE_INDEXES, LARGE_K, type LanceIndex, lanceContender } from '../../deploy/bench/lancedb.ts';
import { loadLanceDb } from '../../deploy/bench/lancedb-package.ts';
import { copyByLinks } from '../../deploy/bench/links.ts';
import { createStatement, fillTable, grebeContender, loadRows, type Table } from '../../deploy/bench/table.ts';
import { queriesPerSecond } from '../../deploy/bench/timing.ts';
import { type Query, type Rows, rowsWhere, type Vectors } from '../../deploy/bench/vectors.ts';
import { digestOf, MANY_ROWS } from './bench-data.ts';
import { type DataSet, FASHION_MNIST, type PreparedData, prepareData, QUERIES, vectorsOf } from './benchmarking.ts';
import { fashionMnistTable } from './fashion-mnist.ts';
import { CACHE, cached } from './setup.ts';

export type BenchTable = Table & Readonly<{ title: string; warehouse: string; queries: readonly Query[] }>;
export type TableWithAnswers = BenchTable & Pick<PreparedData, 'neighbours'>;

const NAME = 'default.items';
const REFINE_FACTORS = [0, 1.5];

/** Every worker has room for the whole index of the largest set. */
export function serving<Result>(
  table: BenchTable,
  backends: number,
  work: (client: Client) => Promise<Result>,
): Promise<Result> {
  return withServer(table.warehouse, backends, work, ['--memory=16GiB']);
}

/** Gives a new server's compiler enough queries to optimize their path. */
export async function warmUp({ queries }: BenchTable, ask: (query: Query) => Promise<unknown>): Promise<void> {
  // A first query may spend all that time reading.
  await ask(queries[0]!);
  await queriesPerSecond(queries, ask, 4, 2);
}

/** Runs `work` with a warm server, whose backend is embedded. */
export function withGrebe<Result>(
  table: BenchTable,
  work: (grebe: Contender, client: Client) => Promise<Result>,
): Promise<Result> {
  return serving(table, 0, async (client) => {
    const grebe = grebeContender(client, table, REFINE_FACTORS);
    await warmUp(table, (query) => grebe.ask!(query, { k: 10 }, { nprobe: 1 }));
    return work(
      { ...grebe, ladders: (search) => grebe.ladders(search).slice(0, search.k > LARGE_K ? 1 : undefined) },
      client,
    );
  });
}

/** Written by Grebe with its default options. */
export async function tableOf(data: Vectors, buckets: number): Promise<BenchTable> {
  const table = { name: NAME, buckets, data };
  const create = createStatement(table);
  const warehouse = await cached(`bench-table-${data.name}-${buckets}`, `${create} ${digestOf(data)}`, (folder) =>
    withServer(folder, 0, async (client) => {
      await client.json({ sql: create });
      await fillTable(client, NAME, data);
    }),
  );
  return { ...table, title: titleOf(data, 'Grebe', buckets), warehouse, queries: data.queries };
}

export async function grebeTable(data: DataSet, buckets: number): Promise<TableWithAnswers> {
  return { ...(await tableOf(await vectorsOf(data), buckets)), neighbours: (await prepareData(data)).neighbours };
}

export function longTable(): Promise<BenchTable> {
  return tableOf(clustered({ rows: 2_000_000, dimension: 128, metric: 'l2', seed: 1, queries: QUERIES }), 8);
}

/** A copy in which `count` evenly spaced rows are written again and stay in level 0. Their vectors stay the same. */
export async function withRowsInLevel0(data: Vectors, table: BenchTable, count: number): Promise<BenchTable> {
  const spacing = Math.floor(data.rows / count);
  async function* replacements(): AsyncIterable<Rows> {
    let next = 0;
    for await (const vectors of rowsWhere(data, (row) => row % spacing === 0 && row < spacing * count)) {
      const ids = new Int32Array(vectors.length / data.dimension).map(() => spacing * next++);
      yield { ids, bands: new Int32Array(ids.length), vectors };
    }
  }
  const name = `bench-table-${data.name}-${table.buckets}-level0-${count}`;
  const warehouse = await cached(name, `${createStatement(table)} ${digestOf(data)}`, async (folder) => {
    copyByLinks(table.warehouse, folder);
    await withServer(folder, 0, async (client) => {
      await client.json({ sql: `ALTER TABLE ${NAME} SET TBLPROPERTIES ('write-only' = 'true')` });
      await loadRows(client, NAME, replacements());
    });
  });
  return { ...table, warehouse };
}

/** Fashion-MNIST as Java writes it by default: zstd, and an index of 4 bits. */
export async function javaTable(buckets: number): Promise<TableWithAnswers> {
  const data = await vectorsOf(FASHION_MNIST);
  const { warehouse, table: name } = await fashionMnistTable({ buckets });
  const { neighbours } = await prepareData(FASHION_MNIST);
  return { title: titleOf(data, 'Java', buckets), warehouse, name, buckets, data, queries: data.queries, neighbours };
}

function titleOf(data: Vectors, writer: string, buckets: number): string {
  return `${data.name} by ${writer}, ${buckets} bucket${buckets === 1 ? '' : 's'}`;
}

/** On a large set, a graph takes too long to build and a flat index too much disk. */
export async function lanceDbOf(
  data: Vectors,
  indexes: readonly LanceIndex[] = data.rows < MANY_ROWS ? LANCE_INDEXES : ['IVF_RQ 8 bits', 'IVF_RQ 1 bit'],
): Promise<Contender> {
  return lanceContender(await loadLanceDb(join(CACHE, 'peers')), data, indexes, (name, inputs, build) =>
    cached(`bench-lancedb-${data.name}-${name.replaceAll(' ', '-')}`, `${inputs} ${digestOf(data)}`, build),
  );
}
