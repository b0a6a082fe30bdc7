// Keyword and hybrid Top-10 beside LanceDB. Grebe answers over HTTP and LanceDB in process. No timed query is asked twice.

import { join } from 'node:path';
import { unicodeWords } from '../../core/text/words.ts';
import { packVector } from '../../core/wire/params.ts';
import { type Client, withServer } from '../../deploy/bench/client.ts';
import { loadLanceDb } from '../../deploy/bench/lancedb-package.ts';
import { interleave, median, timeEach } from '../../deploy/bench/timing.ts';
import {
  type Gloss,
  glosses,
  glossWarehouse,
  type LanceGlosses,
  type LanceQuery,
  lanceGlosses,
} from './bench-text-tables.ts';
import { overlap, rounded } from './benchmarking.ts';
import { CACHE } from './setup.ts';

const K = 10;
const ROUNDS = 8;
const QUERIES_A_ROUND = 100;
const WARMING_QUERIES = 2000;
/** Grebe's compiler is still at work after one pass of those. */
const WARMING_PASSES = 4;
const RECALL = 0.95;
const RECALL_QUERIES = 100;
/** Of the queries' order, which is by topic. It is a prime. */
const STRIDE = 997;

const KEYWORDS = `SELECT id, score() AS s FROM glosses WHERE gloss MATCH_ANY ? ORDER BY s DESC LIMIT ${K}`;
const NEAREST = `SELECT id FROM glosses ORDER BY cosine_distance_approximate(embedding, ?) LIMIT ${K}`;
const HYBRID = `SELECT id, __paimon_search_score FROM hybrid_search('glosses',
  array(named_struct('field', 'embedding', 'query_vector', ?)), array(named_struct('column', 'gloss', 'match_any', ?)), ${K})`;

type Ask = (query: Gloss) => Promise<number[]>;

/** Its three longest words. */
function keywordsOf({ text, vector }: Gloss): Gloss {
  const words = [...new Set(unicodeWords(text))].sort((a, b) => b.length - a.length);
  return { text: words.slice(0, 3).join(' '), vector };
}

/** Its definition, with the common words. */
function sentenceOf({ text, vector }: Gloss): Gloss {
  return { text: [...new Set(unicodeWords(text.split('"')[0]!))].join(' '), vector };
}

async function idsOf(search: LanceQuery, columns: readonly string[]): Promise<number[]> {
  return Array.from((await search.select(columns).limit(K).toArrow()).getChild('id')?.toArray() ?? []);
}

export async function textBesideLanceDb(): Promise<void> {
  // It would log two warnings for each hybrid query, on its own clock.
  process.env.LANCEDB_LOG = 'error';
  const { rows, queries: inOrder } = await glosses();
  const queries = inOrder.map((_, at) => inOrder[(at * STRIDE) % inOrder.length]!);
  const warehouse = await glossWarehouse(rows);
  const peers = [await lanceGlosses(rows, 'sameWords'), await lanceGlosses(rows, 'defaults')];
  const { rerankers } = await loadLanceDb(join(CACHE, 'peers'));
  const reranker = await rerankers.RRFReranker.create();

  await withServer(warehouse, 0, async (client) => {
    const byWords: Ask = ({ text }) => client.ids({ sql: KEYWORDS, params: [text] });
    await client.json({ sql: 'SELECT count(id) FROM glosses' });
    const [firstMs] = (await timeEach([keywordsOf(queries[0]!)], byWords)).times;
    console.log(
      `Grebe's first text query builds the postings of ${rows.length} glosses in ${Math.round(firstMs!)} ms.`,
    );

    const { nprobe, ef } = await tuned(client, peers[0]!, queries.slice(-RECALL_QUERIES));
    const keywordSides = [
      byWords,
      ...peers.map(
        (peer): Ask =>
          ({ text }) =>
            idsOf(peer.query().fullTextSearch(text), ['id', '_score']),
      ),
    ];
    const hybridSides: Ask[] = [
      ({ text, vector }) =>
        client.ids({ sql: HYBRID, params: [packVector(vector), text], settings: { ivf_nprobe: nprobe } }),
      ...peers.map(
        (peer): Ask =>
          ({ text, vector }) =>
            idsOf(nearest(peer, vector, ef).fullTextSearch(text).rerank(reranker), ['id']),
      ),
    ];
    const cases = {
      'keyword, 3 words': [keywordSides, keywordsOf],
      'keyword, a sentence': [keywordSides, sentenceOf],
      'hybrid, 3 words': [hybridSides, keywordsOf],
      'hybrid, a sentence': [hybridSides, sentenceOf],
    } as const;
    const results: Record<string, object> = {};
    const unasked = queries.slice(WARMING_QUERIES);
    for (const [name, [sides, asked]] of Object.entries(cases)) {
      const timed = unasked.splice(0, ROUNDS * QUERIES_A_ROUND).map(asked);
      results[name] = await compare(sides, queries.slice(0, WARMING_QUERIES).map(asked), timed);
    }
    console.log(`Text: WordNet, K=${K}, median ms of ${ROUNDS} x ${QUERIES_A_ROUND} queries.`);
    console.table(results);
  });
}

function nearest(peer: LanceGlosses, vector: Float32Array, ef: number): LanceQuery {
  return peer.query().nearestTo(vector).distanceType('cosine').ef(ef);
}

/** Each side's narrowest vector search that reaches the recall. */
async function tuned(
  client: Client,
  peer: LanceGlosses,
  queries: readonly Gloss[],
): Promise<Readonly<{ nprobe: number; ef: number }>> {
  const withSettings =
    (settings: object): Ask =>
    ({ vector }) =>
      client.ids({ sql: NEAREST, params: [packVector(vector)], settings });
  const { answers: exact } = await timeEach(queries, withSettings({ use_vector_index: false }));
  const narrowest = async (askAt: (width: number) => Ask): Promise<number> => {
    for (let width = K; width < 1000; width = Math.ceil(1.2 * width))
      if (overlap((await timeEach(queries, askAt(width))).answers, exact, K) >= RECALL) return width;
    throw new Error(`No width reaches a recall of ${RECALL}.`);
  };
  const nprobe = await narrowest((width) => withSettings({ ivf_nprobe: width }));
  const ef = await narrowest(
    (width) =>
      ({ vector }) =>
        idsOf(nearest(peer, vector, width), ['id', '_distance']),
  );
  console.log(`The vector route reaches a recall of ${RECALL} with nprobe ${nprobe} in Grebe and ef ${ef} in LanceDB.`);
  return { nprobe, ef };
}

async function compare(sides: readonly Ask[], warming: readonly Gloss[], queries: readonly Gloss[]): Promise<object> {
  // LanceDB loads a word's postings when it is first asked for. Each word is asked for here, but in no timed query's company.
  const words = [...new Set(queries.flatMap(({ text }) => text.split(' ')))].sort();
  const everyWord = Array.from({ length: Math.ceil(words.length / 50) }, (_, at) => ({
    ...warming[at]!,
    text: words.slice(50 * at, 50 * at + 50).join(' '),
  }));
  for (const ask of sides) await timeEach([...everyWord, ...warming.slice(0, QUERIES_A_ROUND)], ask);
  for (let pass = 0; pass < WARMING_PASSES; pass++) await timeEach(warming, sides[0]!);
  const runs = sides.map((ask) => ({ ask, left: [...queries] }));
  const passes = await interleave(ROUNDS, runs, ({ ask, left }) => timeEach(left.splice(0, QUERIES_A_ROUND), ask));
  const [ours, sameWords, defaults] = passes.map((pass) => median(pass.flatMap(({ times }) => times))) as [
    number,
    number,
    number,
  ];
  const [found, theirs] = passes.map((pass) => pass.flatMap(({ answers }) => answers)) as [number[][], number[][]];
  return {
    Grebe: rounded(ours, 2),
    'LanceDB, same words': rounded(sameWords, 2),
    'LanceDB, defaults': rounded(defaults, 2),
    'ratio to the faster': rounded(Math.min(sameWords, defaults) / ours, 2),
    'rows shared': rounded((overlap(found, theirs, K) * K * theirs.length) / theirs.flat().length, 3),
  };
}
