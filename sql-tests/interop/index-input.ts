import { statSync } from 'node:fs';
import { join } from 'node:path';
import { type Column, fixedColumn, listColumn } from '../../core/columns/column.ts';
import { BATCH_BYTES } from '../../core/limits.ts';
import { FLOAT, FLOAT_ARRAY } from '../../core/types.ts';
import type { IndexSource } from '../../lake-reader/search/request.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import { writeFile } from '../../lake-reader/storage/storage.ts';
import { buildIndex, type IndexInput } from '../../lake-writer/index/build.ts';
import type { IndexOptions } from '../../lake-writer/index/options.ts';

/** Vectors that lie one after another in memory, as the input of an index build. */
export function inputOfFloats(options: IndexOptions, vectors: Float32Array): IndexInput {
  const { dimension } = options;
  const batchFloats = Math.ceil(BATCH_BYTES / (dimension * 4)) * dimension;
  const columnOf = (floats: Float32Array): Column => {
    const offsets = new Int32Array(floats.length / dimension + 1).map((_, row) => row * dimension);
    return listColumn(FLOAT_ARRAY, offsets, fixedColumn(FLOAT, floats));
  };
  return {
    options,
    rowCount: vectors.length / dimension,
    take: async (rows) => columnOf(pickRows(vectors, dimension, rows)),
    async *scan() {
      for (let at = 0; at < vectors.length; at += batchFloats) yield columnOf(vectors.subarray(at, at + batchFloats));
    },
  };
}

export function pickRows(vectors: Float32Array, dimension: number, rows: Int32Array): Float32Array {
  const picked = new Float32Array(rows.length * dimension);
  rows.forEach((row, at) => {
    picked.set(vectors.subarray(row * dimension, (row + 1) * dimension), at * dimension);
  });
  return picked;
}

export function indexSource(folder: string, path: string, rowCount: number): IndexSource {
  return { kind: 'index', path, fileSize: statSync(join(folder, path)).size, rowCount, allowed: null };
}

export async function buildIndexFile(folder: string, path: string, input: IndexInput): Promise<IndexSource> {
  await writeFile(new LocalStorage(folder), path, async (output) => {
    await buildIndex(input, output);
  });
  return indexSource(folder, path, input.rowCount);
}

export type Times = Readonly<{ elapsedMs: number; cpuMs: number }>;

export async function timed(work: () => Promise<unknown>): Promise<Times> {
  const [started, cpuStarted] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpuStarted);
  return { elapsedMs: performance.now() - started, cpuMs: (user + system) / 1000 };
}
