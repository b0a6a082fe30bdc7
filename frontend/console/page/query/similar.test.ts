import { expect, test } from 'vitest';
import { resultOf } from '../data/result.testing.ts';
import { similarSearches } from './similar.ts';

const VECTOR = 'VECTOR<FLOAT, 2>';
const TABLES = {
  items: [
    { name: 'id', type: 'BIGINT', isKey: true },
    { name: 'name', type: 'STRING' },
    { name: 'v', type: VECTOR, metric: 'cosine' },
  ],
  orders: [
    { name: 'id', type: 'BIGINT', isKey: true },
    { name: 'note', type: 'STRING' },
  ],
  'o`dd': [
    { name: 'similarity', type: 'STRING' },
    { name: 'v`', type: VECTOR, metric: 'inner_product' },
  ],
};

async function written(sql, columns, rows) {
  const columnsOf = async ({ table }) => TABLES[table] ?? Promise.reject(new Error('no such table'));
  const searches = await similarSearches({ sql, database: 'db' }, resultOf(columns, rows), columnsOf);
  return searches.map((search) => search.sqlFor(0, 'db')?.replace(/\s+/g, ' '));
}

test('a row is looked up by its key, with all its digits', async () => {
  expect(
    await written('SELECT name, i.id FROM items i', ['name STRING', 'id BIGINT'], '[["a",9007199254740993]]'),
  ).toEqual([
    'SELECT `id`, `name`, cosine_distance_approximate(`v`, (SELECT `v` FROM `db`.`items` WHERE `id` = 9007199254740993)) AS distance FROM `db`.`items` ORDER BY distance LIMIT 10',
  ]);
});

test('a vector in the row is used as it is, with quoted names, the right direction and a free alias', async () => {
  expect(
    await written('SELECT * FROM lake.d.`o``dd`', ['similarity STRING', `v\` ${VECTOR}`], '[["a",[1,0.5]]]'),
  ).toEqual([
    'SELECT `similarity`, `v```, inner_product_approximate(`v```, [1,0.5]) AS _similarity FROM `lake`.`d`.`o``dd` ORDER BY _similarity DESC LIMIT 10',
  ]);
});

test.each([
  ['SELECT id + 1 AS id, name FROM items'],
  ['SELECT id + 1 id, name FROM items'],
  ['SELECT o.id, name FROM orders o JOIN items USING (id)'],
  ['SELECT o.id, name FROM items i, orders o'],
  ['WITH some AS (SELECT abs(id) id, name FROM items) SELECT * FROM some'],
])('%s does not show the key, so the text is matched', async (sql) => {
  const [search] = await written(sql, ['id BIGINT', 'name STRING'], String.raw`[[1,"it's \\"]]`);
  expect(search).toContain(String.raw`WHERE ${'`name`'} = 'it\'s \\')`);
});

test.each([
  ['SELECT name, count(*) FROM items GROUP BY name', []],
  ['SELECT note AS name, 1 FROM orders', []],
  ['SELECT name, 1 FROM items FOR VERSION AS OF 3', []],
])('%s has no row to start from', async (sql, expected) => {
  expect(await written(sql, ['name STRING', 'n INT'], '[["a",1]]')).toEqual(expected);
});

test.each([
  "hybrid_search('db.items', array(), array(), 10)",
  "vector_search('column' = 'v', 'table' = '`items`', 'query_vector' = '[1, 2]')",
])('the rows of %s are those of its table', async (call) => {
  const [search] = await written(`SELECT id FROM ${call}`, ['id BIGINT'], '[[7]]');
  expect(search).toContain('(SELECT `v` FROM `db`.`items` WHERE `id` = 7)');
});

test('a row without a vector has no neighbours', async () => {
  expect(await written('SELECT v FROM items', [`v ${VECTOR}`], '[[null]]')).toEqual([undefined]);
});
