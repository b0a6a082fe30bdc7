// The engines of the analytics benchmark, behind one interface.

import { join } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import { tableFromIPC } from 'apache-arrow';
import { RemoteConnection } from '../../deploy/client/remote.ts';
import { LineProcess } from './line-process.ts';
import { INTEROP, pythonEnvironment } from './setup.ts';

type Cell = number | string;
/** Of a result's rows, every `step`th. */
export type Answer = Readonly<{ rowCount: number; rows: Cell[][] }>;
/** Resolves once the engine holds its whole result as columns. Turning that into an answer is not timed. */
export type Side = () => Promise<(step: number) => Promise<Answer>>;

function sampled(rowCount: number, step: number, rowAt: (row: number) => readonly unknown[]): Answer {
  const plain = (cell: unknown): Cell => (typeof cell === 'string' ? cell : Number(cell));
  return { rowCount, rows: Array.from({ length: Math.ceil(rowCount / step) }, (_, at) => rowAt(at * step).map(plain)) };
}

export function grebeSide(url: URL, sql: string): Side {
  return async () => {
    const { body } = await new RemoteConnection(url).send({ sql }, 'application/vnd.apache.arrow.stream');
    const chunks: Uint8Array[] = [];
    for await (const chunk of body) chunks.push(chunk);
    const table = tableFromIPC(Buffer.concat(chunks));
    return async (step) => sampled(table.numRows, step, (row) => table.get(row)!.toArray());
  };
}

export function duckDbSide(duckDb: DuckDBConnection, sql: string): Side {
  return async () => {
    const result = await duckDb.run(sql);
    return async (step) => {
      const chunks = await result.fetchAllChunks();
      let first = 0;
      let at = 0;
      return sampled(result.rowCount, step, (row) => {
        while (row >= first + chunks[at]!.rowCount) first += chunks[at++]!.rowCount;
        return chunks[at]!.getRowValues(row - first);
      });
    };
  };
}

export async function startPypaimon(): Promise<LineProcess> {
  const python = await pythonEnvironment('python-analytics', join(INTEROP, 'python', 'analytics-requirements.txt'));
  return new LineProcess(python, ['-B', join(INTEROP, 'python', 'analytics_peer.py')]);
}

export function pypaimonSide(peer: LineProcess, query: Readonly<Record<'warehouse' | 'table' | 'name', string>>): Side {
  return async () => {
    await peer.call('runQuery', query);
    return (step) => peer.call('latestAnswer', { step });
  };
}
