import type { Batch } from '../../core/columns/batch.ts';
import { fixedColumn, listColumn } from '../../core/columns/column.ts';
import { seededRandom } from '../../core/random.ts';
import { FLOAT, INT } from '../../core/types.ts';
import { RemoteConnection } from '../../deploy/client/remote.ts';
import type { TargetColumn } from '../../lake-writer/target.ts';
import { type Statement, withServer } from './bench-query-server.ts';
import { type DataSet, FASHION_MNIST, type PreparedData, prepareData, QUERIES } from './benchmarking.ts';
import { clusteredVectors } from './clustered-vectors.ts';
import { fashionMnistTable } from './fashion-mnist.ts';
import { cached } from './setup.ts';
import { readVectorFile } from './vector-files.ts';

/** A table with the columns `id`, which is a vector's number in its data set, and `embedding`. */
export type BenchTable = Readonly<{
  title: string;
  warehouse: string;
  name: string;
  data: VectorKind;
  /** None of them is in the table. */
  queries: readonly number[][];
}>;
export type TableWithAnswers = BenchTable & Pick<PreparedData, 'neighbours'>;

type VectorKind = Omit<DataSet, 'load'>;

/** By the share of rows that pass. A row's band has nothing to do with its vector. */
export const FILTERS = { '0.1%': 'band = 0', '1%': 'band = 1', '10%': 'band = 2', '90%': 'band <> 2' } as const;
const BAND_ENDS = [0.001, 0.011, 0.111, 1];
const BATCH_ROWS = 4096;

export type Rows = Readonly<{ ids: Int32Array; bands: Int32Array; vectors: Float32Array }>;

/** What Grebe and its peer are both loaded with. */
export function* rowsOf(vectors: Float32Array, dimension: number): Iterable<Rows> {
  const random = seededRandom(1);
  const bandAt = (share: number): number => BAND_ENDS.findIndex((end) => share < end);
  for (let first = 0; first * dimension < vectors.length; first += BATCH_ROWS) {
    const part = vectors.subarray(first * dimension, (first + BATCH_ROWS) * dimension);
    const ids = Int32Array.from({ length: part.length / dimension }, (_, at) => first + at);
    yield { ids, bands: ids.map(() => bandAt(random())), vectors: part };
  }
}

/** Written by Grebe with its default options, and with the column `band` too. */
export async function grebeTable(data: DataSet, buckets: number): Promise<TableWithAnswers> {
  const { vectorsFile, queries, neighbours } = await prepareData(data);
  const table = await written(data, buckets, () => readVectorFile(vectorsFile));
  return { ...table, queries: queries.map(asParameter), neighbours };
}

/** The same with 2,000,000 rows of 128 dimensions, which is too many to work out exact answers for. */
export async function longTable(): Promise<BenchTable> {
  const [rows, dimension] = [2_000_000, 128];
  const data: VectorKind = { name: `clustered-${rows}x${dimension}`, dimension, metric: 'l2' };
  // The generator begins alike whatever the count, so the queries are the rows before the table's.
  const vectors = (count: number): Float32Array => clusteredVectors(QUERIES + count, dimension, 1);
  const table = await written(data, 8, () => vectors(rows).subarray(QUERIES * dimension));
  const held = vectors(0);
  const queries = Array.from({ length: QUERIES }, (_, at) => held.subarray(at * dimension, (at + 1) * dimension));
  return { ...table, queries: queries.map(asParameter) };
}

async function written(
  data: VectorKind,
  buckets: number,
  vectors: () => Float32Array,
): Promise<Omit<BenchTable, 'queries'>> {
  const create = `CREATE TABLE items (id INT PRIMARY KEY, band INT, embedding VECTOR<FLOAT, ${data.dimension}>)
    TBLPROPERTIES ('bucket' = '${buckets}', 'pk-vector.index.columns' = 'embedding',
    'fields.embedding.pk-vector.index.type' = 'ivf-rq', 'fields.embedding.pk-vector.distance.metric' = '${data.metric}')`;
  const warehouse = await cached(`bench-table-${data.name}-${buckets}`, create, (folder) =>
    withServer(folder, 0, async (server) => {
      console.error(`Loading ${data.name} into Grebe...`);
      await server.json({ sql: create });
      await loadVectors(server.url, 'items', vectors(), data.dimension);
      await server.json({ sql: "CALL sys.compact(table => 'default.items')" });
    }),
  );
  return { title: titleOf(data, 'Grebe', buckets), warehouse, name: 'items', data };
}

/** Fashion-MNIST as Java writes it by default: zstd, and an index of 4 bits. */
export async function javaTable(buckets: number): Promise<TableWithAnswers> {
  const data = FASHION_MNIST;
  const { warehouse, table: name } = await fashionMnistTable({ buckets });
  const { queries, neighbours } = await prepareData(data);
  return {
    title: titleOf(data, 'Java', buckets),
    warehouse,
    name,
    data,
    queries: queries.map(asParameter),
    neighbours,
  };
}

function titleOf(data: VectorKind, writer: string, buckets: number): string {
  return `${data.name} by ${writer}, ${buckets} bucket${buckets === 1 ? '' : 's'}`;
}

/** Nine digits give a float back; a double's seventeen would only lengthen the request. */
function asParameter(query: Float32Array): number[] {
  return Array.from(query, (value) => Number(value.toPrecision(9)));
}

export function distanceIn({ data }: BenchTable): string {
  return `${data.metric}_distance_approximate`;
}

/** Into a table of the default database whose columns are `id`, `band` and `embedding`. */
export async function loadVectors(url: URL, table: string, all: Float32Array, dimension: number): Promise<void> {
  async function* batches(target: readonly TargetColumn[]): AsyncIterable<Batch> {
    for (const { ids, bands, vectors } of rowsOf(all, dimension)) {
      const offsets = Int32Array.from({ length: ids.length + 1 }, (_, at) => at * dimension);
      const embedding = listColumn(target.at(-1)!.type, offsets, fixedColumn(FLOAT, vectors));
      const columns = { id: fixedColumn(INT, ids), band: fixedColumn(INT, bands), embedding };
      yield { rowCount: ids.length, columns: new Map(Object.entries(columns)) };
    }
  }
  await new RemoteConnection(url).load({ database: 'default', table }, batches, new AbortController());
}

export type TopK = Readonly<{ k: number; columns?: string; where?: string; settings?: object }>;

export function topK(table: BenchTable, query: readonly number[], wanted: TopK): Statement {
  const { k, columns = 'id', where, settings } = wanted;
  const from = where ? `${table.name} WHERE ${where}` : table.name;
  const sql = `SELECT ${columns} FROM ${from} ORDER BY ${distanceIn(table)}(embedding, ?) LIMIT ${k}`;
  return { sql, params: [query], settings };
}
