// The cases that measure late materialization.

import { readFileSync } from 'node:fs';
import { KiB, MiB } from '../../core/limits.ts';
import { withServer } from '../../deploy/bench/client.ts';
import { type TopK, topK } from '../../deploy/bench/table.ts';
import { race, timeEach } from '../../deploy/bench/timing.ts';
import type { Query } from '../../deploy/bench/vectors.ts';
import { grebeTable, javaTable, longTable } from './bench-tables.ts';
import { clustered, rounded } from './benchmarking.ts';

/** The most memory that a process has had resident. It needs Linux. */
function peakResidentBytes(pid: number): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) * KiB;
}

export async function millionRows(): Promise<void> {
  const table = await longTable();
  await withServer(table.warehouse, 2, async (server, pid) => {
    const results: Record<string, object> = {};
    for (const [at, run] of ['cold', 'warm', 'warm again'].entries()) {
      const statement = topK(table, table.queries[at]!, { k: 1_000_000, withVectors: true });
      const { answers, times } = await timeEach([statement], (each) => server.stream(each));
      results[run] = {
        rows: answers[0],
        seconds: rounded(times[0]! / 1000, 2),
        "frontend's peak RSS, MiB": Math.round(peakResidentBytes(pid) / MiB),
      };
    }
    console.log(`K=1,000,000 with vectors as an Arrow stream: ${table.title}, 2 backend processes.`);
    console.table(results);
  });
}

export async function bytesRead(): Promise<void> {
  const results: Record<string, Record<string, number>> = {};
  for (const table of [await grebeTable(clustered(200_000), 8), await longTable(), await javaTable(4)]) {
    const ratios: Record<string, number> = {};
    await withServer(table.warehouse, 2, async (server) => {
      for (const k of [10, 100, 1000, 10_000]) {
        const wanted = { k, withVectors: true, settings: { materialization: 'three-phase' } };
        let [read, returned] = [0, 0];
        for (const query of table.queries.slice(0, Math.min(10_000 / k, 10))) {
          const { rows, stats } = await server.json(topK(table, query, wanted));
          read += stats.vectorBytesRead;
          returned += rows.length * table.data.dimension * Float32Array.BYTES_PER_ELEMENT;
        }
        ratios[`K=${k}`] = rounded(read / returned, 3);
      }
    });
    results[table.title] = ratios;
  }
  console.log('vectorBytesRead over the vector bytes returned, in three phases on 2 backend processes.');
  console.table(results);
}

export async function planChoice(): Promise<void> {
  const table = await longTable();
  const results: Record<string, object> = {};
  for (const backends of [1, 4]) {
    await withServer(table.warehouse, backends, async (server) => {
      for (const withVectors of [false, true]) {
        for (const k of [10, 100, 1000, 10_000, 100_000]) {
          const queries = table.queries.slice(0, Math.min(Math.ceil(20_000 / k), 30));
          const under = (materialization: string): TopK => ({ k, withVectors, settings: { materialization } });
          const sides = ['one-pass', 'three-phase', 'auto'].map(
            (plan) => (query: Query) => server.stream(topK(table, query, under(plan))),
          );
          const [one, three, auto] = (await race(3, queries, sides)).map(({ ms }) => ms) as [number, number, number];
          const automatic = topK(table, queries[0]!, under('auto'));
          const chosen = (await server.json({ ...automatic, sql: `EXPLAIN ${automatic.sql}` })).stats.materialization;
          const excessOf = (ms: number): string => `${Math.round(100 * (ms / Math.min(one, three) - 1))}%`;
          results[`${backends} x, ${withVectors ? 'with vectors' : 'ids'}, K=${k}`] = {
            'one-pass ms': rounded(one, 2),
            'three-phase ms': rounded(three, 2),
            'auto ms': rounded(auto, 2),
            'auto excess': excessOf(auto),
            chosen,
            "chosen plan's excess": excessOf(chosen === 'one-pass' ? one : three),
          };
        }
      }
    });
  }
  console.log(`Plans, by backend processes, columns and K: ${table.title}, as Arrow, median of 3 rounds.`);
  console.table(results);
}
