// The targets of index search on one thread.

import type { TextTable } from '../../deploy/bench/tables.ts';
import type { Match } from '../../deploy/bench/tune.ts';
import { coursesOf } from './bench-data.ts';
import { withFaiss } from './bench-faiss.ts';
import { indexFilesOf, searcherContender, vindexContender } from './bench-indexes.ts';
import { effortOf, matchesOf, type Outcome, ratioTable, searchesOf, type Wanted } from './bench-target-matches.ts';
import { withPeer } from './benchmarking.ts';

/** The peer is slow, so a larger set gets fewer queries: `elements` over the set's own. */
const VINDEX_QUERIES = { elements: 5e9, least: 20 };

export function besideVindex(wanted: Wanted): Promise<Outcome> {
  const { data } = wanted;
  const queries = Math.max(VINDEX_QUERIES.least, Math.round(VINDEX_QUERIES.elements / (data.rows * data.dimension)));
  return withPeer(1, async (peer) => {
    const [tables, matches]: [TextTable[], Match[]] = [[], []];
    for (const file of await indexFilesOf(data)) {
      const contenders = [searcherContender(data, [file]), vindexContender(peer, data, file)];
      const own = await matchesOf(wanted, 'index', searchesOf(wanted), (k) => coursesOf(data, k, contenders, queries));
      const title = `Index search on one thread, the same file of ${file.label}. The goal is a ratio of 10.`;
      tables.push(
        ratioTable({ title, first: 'Grebe', goals: { 'paimon-vindex': { least: 10 } }, statistic: 'mean' }, own),
      );
      matches.push(...own);
    }
    return { tables, matches };
  });
}

export async function besideFaiss(wanted: Wanted): Promise<Outcome> {
  const { data } = wanted;
  const grebe = searcherContender(data, await indexFilesOf(data));
  // A round takes only milliseconds.
  const effort = { ...effortOf(wanted), rounds: 3 * wanted.rounds };
  const matches = await withFaiss(data, (faiss) =>
    matchesOf(wanted, 'index', searchesOf(wanted), (k) => coursesOf(data, k, [grebe, ...faiss]), effort),
  );
  const title = "Index search on one thread. The goal is a ratio of 2 over Faiss's best IVF index.";
  const goals = { 'Faiss IVF': { least: 2 }, 'Faiss HNSW': null };
  return { matches, tables: [ratioTable({ title, first: 'Grebe', goals, statistic: 'mean' }, matches)] };
}
