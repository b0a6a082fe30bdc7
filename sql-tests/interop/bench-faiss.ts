import { createWriteStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Contender, graphLadder, probeLadder, refinedSettings } from '../../deploy/bench/contender.ts';
import type { Vectors } from '../../deploy/bench/vectors.ts';
import { digestOf, MANY_ROWS } from './bench-data.ts';
import { inPython, listCountOf } from './bench-indexes.ts';
import { LineProcess } from './line-process.ts';
import { cached, INTEROP, pythonEnvironment, withScratchFolder } from './setup.ts';

export const FAISS_REQUIREMENTS: string = join(INTEROP, 'python', 'faiss-requirements.txt');

/** What refinement reads. Half floats rank as floats do, from half the memory. */
const REFINEMENT = 'SQfp16';
const GRAPH = 'HNSW32,SQ8';

/** The index factory's strings, each with the refine factors to try; 0 is none. */
function invertedIndexes(data: Vectors): ReadonlyMap<string, readonly number[]> {
  const ivf = `IVF${listCountOf(data)}`;
  // RaBitQ wants rotated vectors. Generated ones are so already, and only such sets are large.
  const rotations = data.rows < MANY_ROWS ? ['', 'RR,'] : [''];
  return new Map([
    [`${ivf},PQ${data.dimension / 2}x4fs`, [2, 4, 8, 16]],
    [`${ivf},PQ${data.dimension / 4}x4fs`, [4, 8, 16, 32]],
    ...rotations.flatMap((rotation): [string, number[]][] => [
      [`${rotation}${ivf},RaBitQfs`, [2, 4, 8, 16]],
      [`${rotation}${ivf},RaBitQfs4`, [0, 2]],
    ]),
    [`${ivf},SQ8`, [0, 1.5]],
  ]);
}

/** The file of each index. The raw vectors are on disk only while some are being built. */
function indexFiles(peer: LineProcess, data: Vectors, factories: readonly string[]): Promise<Map<string, string>> {
  async function* bytes(): AsyncIterable<Uint8Array> {
    for await (const block of data.blocks()) yield new Uint8Array(block.buffer, block.byteOffset, block.byteLength);
  }
  return withScratchFolder(async (scratch) => {
    const vectorsFile = join(scratch, 'vectors');
    const files = new Map<string, string>();
    for (const factory of factories) {
      const name = `bench-faiss-${data.name}-${factory.replaceAll(',', '-')}`;
      const folder = await cached(name, digestOf(data), async (target) => {
        console.error(`Indexing ${data.name} in Faiss with ${factory}...`);
        if (!existsSync(vectorsFile)) await pipeline(bytes(), createWriteStream(vectorsFile));
        await peer.call('build', { vectorsFile, factory, dimension: data.dimension, indexFile: join(target, 'index') });
      });
      files.set(factory, join(folder, 'index'));
    }
    return files;
  });
}

/** Runs `work` with Faiss's inverted indexes as one contender and, unless the set is large, its graph as another. */
export async function withFaiss<Result>(
  data: Vectors,
  work: (contenders: Contender[]) => Promise<Result>,
): Promise<Result> {
  const python = await pythonEnvironment('faiss', FAISS_REQUIREMENTS);
  const oneThread = { OMP_NUM_THREADS: '1', OPENBLAS_NUM_THREADS: '1' };
  const peer = new LineProcess(python, ['-B', join(INTEROP, 'python', 'faiss_peer.py')], oneThread);
  try {
    const inverted = invertedIndexes(data);
    const graphs = data.rows < MANY_ROWS ? [GRAPH] : [];
    const files = await indexFiles(peer, data, [REFINEMENT, ...inverted.keys(), ...graphs]);
    const calls = inPython(peer, ({ index }) => ({ indexFile: files.get(index!), refineFile: files.get(REFINEMENT) }));
    const ivf: Contender = {
      name: 'Faiss IVF',
      ladders: ({ k }) =>
        [...inverted]
          .flatMap((each) => refinedSettings(...each))
          .map((each) => probeLadder(each, listCountOf(data), data.rows, k)),
      ...calls,
    };
    const hnsw = graphs.map(
      (index): Contender => ({
        name: 'Faiss HNSW',
        ladders: ({ k }) => refinedSettings(index, [0, 1.5]).map((each) => graphLadder(each, k)),
        ...calls,
      }),
    );
    return await work([ivf, ...hnsw]);
  } finally {
    await peer.close();
  }
}
