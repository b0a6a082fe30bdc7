// WordNet's glosses with their embeddings, in Grebe and in LanceDB, and the glosses that are held out as queries.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Batch } from '../../core/columns/batch.ts';
import { fixedColumn, listColumn } from '../../core/columns/column.ts';
import { columnOf } from '../../core/columns/values.ts';
import { allPositions } from '../../core/expressions/kernel.ts';
import { FLOAT, INT, STRING } from '../../core/types.ts';
import { withServer } from '../../deploy/bench/client.ts';
import { LANCEDB_VERSION, loadLanceDb } from '../../deploy/bench/lancedb-package.ts';
import { copyByLinks } from '../../deploy/bench/links.ts';
import { evenOffsets } from '../../lake-writer/load/foreign-values.ts';
import type { TargetColumn } from '../../lake-writer/target.ts';
import { CACHE, cached } from './setup.ts';
import { loadGlossEmbeddings, MINILM_DIMENSION, WORDNET } from './wordnet-glosses.ts';

export type Gloss = Readonly<{ text: string; vector: Float32Array }>;

/** One gloss in this many is a query, and not a row. */
const QUERY_SPACING = 20;

export async function glosses(): Promise<Readonly<{ rows: Gloss[]; queries: Gloss[] }>> {
  const vectors = await loadGlossEmbeddings();
  const all = ['noun', 'verb', 'adj', 'adv']
    .flatMap((part) => readFileSync(join(WORDNET, `data.${part}`), 'utf8').split('\n'))
    .filter((line) => /^\d/.test(line))
    .map((line, at) => ({
      text: line.slice(line.indexOf(' | ') + 3).trim(),
      vector: vectors.subarray(at * MINILM_DIMENSION, (at + 1) * MINILM_DIMENSION),
    }));
  return {
    rows: all.filter((_, at) => at % QUERY_SPACING > 0),
    queries: all.filter((_, at) => at % QUERY_SPACING === 0),
  };
}

function joinedVectors(rows: readonly Gloss[]): Float32Array {
  const floats = new Float32Array(rows.length * MINILM_DIMENSION);
  for (const [at, { vector }] of rows.entries()) floats.set(vector, at * MINILM_DIMENSION);
  return floats;
}

const CREATE = `CREATE TABLE glosses (id INT PRIMARY KEY, gloss STRING, embedding VECTOR<FLOAT, ${MINILM_DIMENSION}>)
  TBLPROPERTIES ('bucket' = '1', 'pk-vector.index.columns' = 'embedding',
  'fields.embedding.pk-vector.index.type' = 'ivf-rq', 'fields.embedding.pk-vector.distance.metric' = 'cosine')`;

/** A warehouse with the table `glosses`. */
export function glossWarehouse(rows: readonly Gloss[]): Promise<string> {
  async function* batches(target: readonly TargetColumn[]): AsyncIterable<Batch> {
    const offsets = evenOffsets(rows.length, MINILM_DIMENSION);
    const columns = {
      id: fixedColumn(INT, allPositions(rows.length)),
      gloss: columnOf(
        STRING,
        rows.map(({ text }) => text),
      ),
      embedding: listColumn(target.at(-1)!.type, offsets, fixedColumn(FLOAT, joinedVectors(rows))),
    };
    yield { rowCount: rows.length, columns: new Map(Object.entries(columns)) };
  }
  return cached('bench-text-table', `${CREATE} ${rows.length}`, (folder) =>
    withServer(folder, 0, async (client) => {
      await client.json({ sql: CREATE });
      await client.load({ database: 'default', table: 'glosses' }, batches, new AbortController());
      await client.json({ sql: "CALL sys.compact(table => 'default.glosses')" });
    }),
  );
}

// The parts of LanceDB's interface for text that are used here.
export type LanceQuery = {
  fullTextSearch(text: string): LanceQuery;
  nearestTo(vector: Float32Array): LanceQuery;
  distanceType(metric: string): LanceQuery;
  ef(width: number): LanceQuery;
  rerank(reranker: unknown): LanceQuery;
  select(columns: readonly string[]): LanceQuery;
  limit(k: number): LanceQuery;
  toArrow(): Promise<{ getChild(name: string): { toArray(): ArrayLike<number> } | null }>;
};
export type LanceGlosses = Readonly<{ query(): LanceQuery }>;

/** `sameWords` cuts text as Grebe does. `defaults` also stems, and drops the common words that cost most. */
export const LANCE_ANALYZERS = { sameWords: { stem: false, removeStopWords: false }, defaults: {} } as const;

export async function lanceGlosses(
  rows: readonly Gloss[],
  analyzer: keyof typeof LANCE_ANALYZERS,
): Promise<LanceGlosses> {
  const { arrow, connect, Index } = await loadLanceDb(join(CACHE, 'peers'));
  const inputs = `${LANCEDB_VERSION} ${rows.length}`;
  const withVectors = await cached('bench-text-lancedb', inputs, async (folder) => {
    const item = new arrow.Field('item', new arrow.Float32(), true);
    const child = arrow.makeData({ type: item.type, data: joinedVectors(rows) });
    const batch = new arrow.RecordBatch({
      id: arrow.makeData({ type: new arrow.Int32(), data: allPositions(rows.length) }),
      gloss: arrow.vectorFromArray(
        rows.map(({ text }) => text),
        new arrow.Utf8(),
      ).data[0]!,
      embedding: arrow.makeData({ type: new arrow.FixedSizeList(MINILM_DIMENSION, item), length: rows.length, child }),
    });
    const table = await (await connect(folder)).createTable('glosses', new arrow.Table(batch));
    // Its fastest vector index on these rows.
    await table.createIndex('embedding', { config: Index.hnswSq({ numPartitions: 1, distanceType: 'cosine' }) });
  });
  const options = LANCE_ANALYZERS[analyzer];
  const folder = await cached(
    `bench-text-lancedb-${analyzer}`,
    `${inputs} ${JSON.stringify(options)}`,
    async (target) => {
      copyByLinks(withVectors, target);
      const table = await (await connect(target)).openTable('glosses');
      const started = performance.now();
      await table.createIndex('gloss', { config: Index.fts(options) });
      console.error(`LanceDB indexed the text (${analyzer}) in ${Math.round(performance.now() - started)} ms.`);
    },
  );
  return (await (await connect(folder)).openTable('glosses')) as unknown as LanceGlosses;
}
