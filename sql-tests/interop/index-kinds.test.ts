import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { scalarDistance } from '../../core/kernels/vectors.testing.ts';
import { masked, rowsOf, search } from '../../lake-reader/search/indexes.testing.ts';
import { inputOfKind } from '../../lake-writer/index/build.testing.ts';
import { clusteredVectors } from './clustered-vectors.ts';
import { buildIndexFile, indexSource } from './index-input.ts';
import { writeVectorFile } from './vector-files.ts';
import { bothSearchers, MEASURE_OF, TO_UPSTREAM_UNIT } from './vindex.testing.ts';

// IVF-SQ, IVF-PQ and DiskANN files cross both ways with paimon-vindex.

const ROWS = 2000;
const QUERIES = 150;
const K = 10;
const SMALL_GRAPH = { 'diskann.max-degree': '16', 'diskann.build-search-list-size': '32' };

const { oracle, folder, searcher } = await bothSearchers();
let built = 0;

/** Every seventh row is NULL. */
function dataOf(dimension, metric) {
  const floats = clusteredVectors(QUERIES + ROWS, dimension, dimension);
  const all = Array.from({ length: QUERIES + ROWS }, (_, row) =>
    floats.slice(row * dimension, (row + 1) * dimension).map((value) => value * (1 + (row % 5) / 8)),
  );
  const vectors = all.slice(QUERIES).map((vector, row) => (row % 7 === 6 ? null : vector));
  return { dimension, metric, queries: all.slice(0, QUERIES), vectors };
}

function fileOf(name, vectors) {
  writeVectorFile(join(folder, name), Float32Array.from(vectors.flatMap((vector) => [...vector])));
  return join(folder, name);
}

function buildOurs(type, options, { vectors, metric }) {
  return buildIndexFile(folder, `${built++}.index`, inputOfKind(vectors, type, metric, { nlist: 8, ...options }));
}

async function buildTheirs(type, options, { vectors, metric, dimension }) {
  const path = `${built++}.index`;
  const ids = [...vectors.keys()].filter((row) => vectors[row]);
  const files = { vectorsFile: fileOf('vectors', vectors.filter(Boolean)), indexFile: join(folder, path) };
  await oracle.buildIndex({ ...files, type, options, metric, dimension, ids, ...(type !== 'diskann' && { nlist: 8 }) });
  return indexSource(folder, path, vectors.length);
}

/** Searches one file with both libraries, and returns each one's recall. */
async function recallsIn(source, type, { vectors, queries, metric }, allows) {
  const measure = MEASURE_OF[metric];
  const nprobe = type === 'diskann' ? 40 : 4;
  const allowedIds = allows && [...vectors.keys()].filter(allows);
  const files = { indexFile: join(folder, source.path), queriesFile: fileOf('queries', queries) };
  const theirs = await oracle.searchIndex({ ...files, k: K, nprobe, allowedIds });
  const visible = allows ? masked(source, allows) : source;
  const found = { ours: 0, theirs: 0 };
  for (const [at, query] of queries.entries()) {
    const hits = await search(searcher, [visible], query, { measure, k: K, nprobe });
    const values = vectors.map((vector) => vector && TO_UPSTREAM_UNIT[metric](scalarDistance(measure, vector, query)));
    const rows = (allowedIds ?? [...vectors.keys()]).filter((row) => vectors[row]);
    const nearest = rows.sort((a, b) => values[a] - values[b]).slice(0, K);
    found.ours += rowsOf(hits.slice(0, K)).filter((row) => nearest.includes(row)).length;
    found.theirs += theirs.ids[at].filter((row) => nearest.includes(row)).length;

    expect(theirs.ids[at]).toHaveLength(Math.min(K, rows.length));
    // Under cosine, upstream's IVF-PQ gives the squared distance to a decoded vector that it does not normalize.
    if (type === 'ivf-pq' && metric === 'cosine') continue;
    const every = await search(searcher, [visible], query, { measure, k: ROWS });
    const ours = new Map(every.map(({ row, value }) => [row, TO_UPSTREAM_UNIT[metric](value)]));
    expect(theirs.distances[at]).toEqual(theirs.ids[at].map((row) => expect.closeTo(ours.get(row), 3)));
  }
  return { ours: found.ours / (K * QUERIES), theirs: found.theirs / (K * QUERIES) };
}

describe.each(['l2', 'inner_product', 'cosine'])('under %s', (metric) => {
  test.each([
    ['ivf-sq', 37, {}],
    ['ivf-pq', 24, { 'pq.m': '12' }],
    ['ivf-pq', 28, {}],
    ['ivf-pq', 32, { 'pq.m': '2' }],
    ['ivf-pq', 8, { 'pq.m': '4', 'use-opq': 'true' }],
    ['diskann', 37, SMALL_GRAPH],
    ['diskann', 21, { ...SMALL_GRAPH, 'pq.bits': '4', 'pq.m': '11', 'diskann.storage-layout': 'interleaved' }],
    ['diskann', 16, { ...SMALL_GRAPH, 'diskann.raw-vector-encoding': 'f32' }],
  ])('%s of %i dimensions with %j crosses both ways, and finds as much', async (type, dimension, options) => {
    const data = dataOf(dimension, metric);
    const [ours, theirs] = [await buildOurs(type, options, data), await buildTheirs(type, options, data)];
    const [inOurs, inTheirs] = [await recallsIn(ours, type, data), await recallsIn(theirs, type, data)];
    // Two trainings, or two walks, differ by chance on so few queries.
    expect(inTheirs.ours).toBeGreaterThan(inTheirs.theirs - 0.01);
    expect(inOurs.ours).toBeGreaterThan(inTheirs.theirs - 0.04);
    expect(inOurs.theirs).toBeGreaterThan(inTheirs.theirs - 0.04);
    const filtered = await recallsIn(ours, type, data, (row) => row % 9 === 0);
    expect(filtered.ours).toBeGreaterThan(filtered.theirs - 0.02);
  });

  test('paimon-vindex reads 4-bit ivf-pq, which it has no option to build', async () => {
    // It rounds its tables for a list's rows past the 200th, so these lists are shorter.
    const all = dataOf(24, metric);
    const data = { ...all, vectors: all.vectors.slice(0, 200) };
    const recalls = await recallsIn(await buildOurs('ivf-pq', { 'pq.bits': 4, 'pq.m': 24 }, data), 'ivf-pq', data);
    expect(recalls.theirs).toBeGreaterThan(0.7);
    expect(recalls.ours).toBeGreaterThan(recalls.theirs - 0.01);
  });
});

test.each(['ivf-sq', 'ivf-pq', 'diskann'])('paimon-vindex finds every row of a tiny or repetitive %s', async (type) => {
  const { vectors, queries } = dataOf(12, 'l2');
  for (const some of [vectors.slice(0, 1), Array.from({ length: 300 }, (_, row) => vectors[row % 2])]) {
    const source = await buildOurs(type, { 'max-degree': 3 }, { vectors: some, metric: 'l2' });
    const files = { indexFile: join(folder, source.path), queriesFile: fileOf('queries', queries.slice(0, 1)) };
    const { ids } = await oracle.searchIndex({ ...files, k: some.length, nprobe: 300 });
    expect(ids[0].toSorted((a, b) => a - b)).toEqual([...some.keys()]);
  }
});
