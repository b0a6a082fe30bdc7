import { INTERNAL_CATALOG } from '../../../catalogs/names.ts';
import { columns } from '../data/catalog.ts';
import { h } from '../ui/dom.ts';
import { later, MOD } from '../ui/widgets.ts';

type Example = Readonly<{ title: string; about: string; sql: string }>;

const vectorOf = (word: string): string => `(SELECT embedding FROM demo.words WHERE word = '${word}')`;

const nearest = (word: string, filter = ''): string => `SELECT id, word, gloss,
  cosine_distance_approximate(embedding, ${vectorOf(word)}) AS distance
FROM demo.words${filter}
ORDER BY distance
LIMIT 10`;

const DEMO_EXAMPLES: readonly Example[] = [
  {
    title: 'Nearest in meaning',
    about: 'The ten words closest to “grebe”, from the vector index.',
    sql: nearest('grebe'),
  },
  {
    title: 'Browse the table',
    about: 'Open any of 2,000 nouns, then choose Find similar.',
    sql: 'SELECT * FROM demo.words',
  },
  {
    title: 'Filter, then rank',
    about: 'The stringed things that are most like a trumpet.',
    sql: nearest('trumpet', "\nWHERE gloss LIKE '%string%'"),
  },
  {
    title: 'Search by keywords',
    about: 'Definitions ranked by BM25, with no index to create.',
    sql: `SELECT id, word, gloss, score() AS relevance
FROM demo.words
WHERE gloss MATCH_ANY 'diving bird'
ORDER BY relevance DESC
LIMIT 10`,
  },
  {
    title: 'Fuse meaning and keywords',
    about: 'Like a violin, or about a bow, in one ranking.',
    sql: `SELECT id, word, gloss, __paimon_search_score AS score
FROM hybrid_search('demo.words',
  array(named_struct('field', 'embedding', 'query_vector', ${vectorOf('violin')})),
  array(named_struct('column', 'gloss', 'match_any', 'bow')),
  10)`,
  },
  {
    title: 'Blend two words',
    about: 'What lies halfway between a boat and a house?',
    sql: `SELECT id, word, gloss
FROM demo.words
WHERE word NOT IN ('boat', 'house')
ORDER BY cosine_distance_approximate(embedding,
  (SELECT vector_avg(embedding) FROM demo.words WHERE word IN ('boat', 'house')))
LIMIT 10`,
  },
  {
    title: 'Find near-duplicates',
    about: 'A search for every row, sent as one batch.',
    sql: `SELECT a.word, b.word AS nearest, b.distance
FROM demo.words a CROSS JOIN LATERAL (
  SELECT t.word, cosine_distance_approximate(t.embedding, a.embedding) AS distance
  FROM demo.words t WHERE t.id <> a.id ORDER BY distance LIMIT 1
) b
ORDER BY b.distance
LIMIT 50`,
  },
  {
    title: 'See the plan',
    about: 'Where a search spends its time, phase by phase.',
    sql: `EXPLAIN ANALYZE\n${nearest('violin').replace('SELECT', "SELECT /*+ SET_VAR(materialization = 'three-phase') */")}`,
  },
  {
    title: 'Trade recall for speed',
    about: 'How much each search setting finds, and how fast.',
    sql: "CALL sys.measure_recall(table => 'demo.words', queries => 50, nprobes => '1,2,4,8')",
  },
];

const GENERAL_EXAMPLES: readonly Example[] = [
  {
    title: 'List the tables',
    about: 'Every table of this catalog.',
    sql: 'SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_COMMENT FROM information_schema.tables',
  },
  {
    title: 'Find the vectors',
    about: 'The columns that can be searched by similarity.',
    sql: `SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, COLUMN_TYPE
FROM information_schema.columns
WHERE COLUMN_TYPE LIKE 'VECTOR%' OR COLUMN_TYPE = 'ARRAY<FLOAT>'`,
  },
  { title: 'Measure a distance', about: 'This needs no table.', sql: 'SELECT l2_distance([0, 0], [3, 4]) AS distance' },
];

const KEYS: Readonly<Record<string, string>> = {
  [`${MOD} Enter`]: 'Run',
  [`${MOD} Shift Enter`]: 'Run all',
  'Alt Enter': 'Explain',
  Esc: 'Cancel',
  'Ctrl Space': 'Complete',
  F6: 'Editor or result',
};

export function examplesView(run: (sql: string) => void): HTMLElement {
  const cards = (examples: readonly Example[]): HTMLElement =>
    h(
      'div',
      { class: 'examples' },
      examples.map(({ title, about, sql }) =>
        h('button', { type: 'button', onclick: () => run(sql) }, h('b', {}, title), h('span', {}, about)),
      ),
    );
  const examples = columns({ catalog: INTERNAL_CATALOG, database: 'demo', table: 'words' }).then(
    (found) => (found.some(({ name }) => name === 'gloss') ? DEMO_EXAMPLES : GENERAL_EXAMPLES),
    () => GENERAL_EXAMPLES,
  );
  const keys = Object.entries(KEYS).map(([key, does]) => h('li', {}, h('kbd', {}, key), does));
  return h(
    'div',
    { class: 'welcome' },
    h('h1', {}, 'Try a query'),
    later(examples.then(cards)),
    h('ul', { class: 'keys' }, keys),
  );
}
