import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FLOAT } from '../../core/types.ts';
import { ReadCache } from '../../lake-reader/cache.ts';
import { ParquetFile } from '../../lake-reader/parquet/parquet-file.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import { expectVectors, type Written } from '../../lake-reader/vortex/vortex.testing.ts';
import { FASHION_MNIST_DIMENSION, loadFashionMnist } from './fashion-mnist.ts';
import { type PeerVersion, runPeer } from './format-peers.ts';
import { REPOSITORY, withScratchFolder } from './setup.ts';
import { writeVectorFile } from './vector-files.ts';
import { MINILM_DIMENSION } from './wordnet-glosses.ts';

/** MiniLM's embeddings of a thousand words, from the demo table. */
async function demoEmbeddings() {
  const bucket = join(REPOSITORY, 'deploy/demo/warehouse/demo.db/words/bucket-0');
  const storage = new LocalStorage(bucket);
  const [path] = await storage.list('');
  const size = statSync(join(bucket, path!)).size;
  const file = await ParquetFile.open({ storage, cache: new ReadCache(1e8), path: path!, size });
  const column = file.column('embedding', { kind: 'array', element: FLOAT, dimension: MINILM_DIMENSION })!;
  return (await column.read(0, file.rowCount)).children[0]!.values as Float32Array;
}

test.each<PeerVersion>(['pinned', 'newest'])('scans and takes agree with the %s Vortex, bit for bit', (version) =>
  withScratchFolder(async (folder) => {
    writeVectorFile(`${folder}/minilm`, await demoEmbeddings());
    writeVectorFile(`${folder}/fashion`, loadFashionMnist('test').vectors.subarray(0, 2000 * FASHION_MNIST_DIMENSION));
    const stored = [
      `minilm=${folder}/minilm:${MINILM_DIMENSION}`,
      `fashion=${folder}/fashion:${FASHION_MNIST_DIMENSION}`,
    ];
    const files = await runPeer<Record<string, Written>>(version, 'vortex_files.py', folder, '3000', '101', ...stored);
    expect(Object.keys(files)).toContain('minilm-some_null.vortex');
    for (const [path, written] of Object.entries(files)) await expectVectors(folder, path, written);
  }),
);
