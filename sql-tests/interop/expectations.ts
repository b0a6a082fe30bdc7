import { cpSync } from 'node:fs';
import {
  type Expected,
  type ExpectedSearch,
  FIXTURE_DATABASE,
  type FixtureName,
  tableFolder,
} from '../fixtures/fixtures.ts';
import { vector } from './histories/sample-data.ts';
import type { JavaOracle } from './oracle.ts';
import type { Metric, Row, Rows, Search, TableDescription, TableRef } from './protocol.ts';
import { withScratchFolder } from './setup.ts';

/** More than any fixture has lists. */
const EVERY_LIST = 1024;

export function fixtureRef(name: FixtureName, warehouse: string): TableRef {
  return { warehouse, table: `${FIXTURE_DATABASE}.${name}` };
}

/** Numbers by value, which covers BIGINT's strings, and other text by UTF-16 code unit. */
export function sortedById(rows: readonly Row[]): Row[] {
  const numeric = rows.every(([id]) => Number.isInteger(Number(id)));
  const key = ([id]: Row): number | string => (numeric ? Number(id) : String(id));
  return rows.toSorted((a, b) => Number(key(a) > key(b)) - Number(key(a) < key(b)));
}

export function hasPendingLevel0({ primaryKey, files }: TableDescription): boolean {
  return primaryKey.length > 0 && files.some((file) => file.level === 0);
}

/** Compacts a copy, so that the table itself keeps its level 0. */
export function readCompacted(
  java: JavaOracle,
  name: FixtureName,
  warehouse: string,
  scope: 'level0' | 'full',
): Promise<Rows> {
  return withScratchFolder(async (scratch) => {
    cpSync(tableFolder(name, warehouse), tableFolder(name, scratch), { recursive: true });
    await java.compact(fixtureRef(name, scratch), scope);
    return java.read(fixtureRef(name, scratch));
  });
}

function indexOf({ options, columns }: TableDescription): Expected['index'] {
  const column = columns.find(({ name }) => name === options['pk-vector.index.columns']);
  if (!column) return null;
  return {
    column: column.name,
    type: options[`fields.${column.name}.pk-vector.index.type`]!,
    metric: options[`fields.${column.name}.pk-vector.distance.metric`] as Metric,
    dimension: Number(/(\d+)>/.exec(column.type)![1]),
  };
}

function searchesOf(description: TableDescription): Search[] {
  const index = indexOf(description);
  if (!index || description.snapshot === null || hasPendingLevel0(description)) return [];
  const near = (seed: string): Search => ({
    column: index.column,
    vector: vector(index.dimension, seed),
    k: 10,
    nprobe: EVERY_LIST,
    mode: 'full',
  });
  const searches = [near('a'), near('b'), { ...near('c'), nprobe: 2 }, { ...near('d'), refineFactor: 4 }];
  if (!description.columns.some(({ name }) => name === 'label')) return searches;
  return [...searches, { ...near('e'), filter: [{ column: 'label', op: '<', value: 3 }] }];
}

/** Asks Java for everything that a fixture's expectation file records. */
export async function expectationsOf(java: JavaOracle, name: FixtureName, warehouse: string): Promise<Expected> {
  const table = fixtureRef(name, warehouse);
  const description = await java.describe(table);
  const { columns, rows } = await (hasPendingLevel0(description)
    ? readCompacted(java, name, warehouse, 'level0')
    : java.read(table));

  const searches: ExpectedSearch[] = [];
  for (const search of searchesOf(description)) {
    const hits = await java.search(table, { ...search, select: ['id'] });
    searches.push({ ...search, ids: hits.rows.map(([id]) => id!), scores: hits.scores });
  }
  const tags: Record<string, Expected['tags'][string]> = {};
  for (const [tag, snapshot] of Object.entries(description.tags)) {
    const tagged = await java.read(table, { tag });
    tags[tag] = { snapshot, columns: tagged.columns, rows: sortedById(tagged.rows) };
  }
  return { columns, index: indexOf(description), searches, tags, rows: sortedById(rows) };
}
