import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { MiB } from '../../core/limits.ts';
import { VectorSearcher } from '../../lake-reader/search/searcher.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import { PythonOracle } from './oracle.ts';

export const MEASURE_OF = { l2: 'l2', inner_product: 'inner_product', cosine: 'cosine_distance' };
export const TO_UPSTREAM_UNIT = {
  l2: (value) => value ** 2,
  inner_product: (value) => -value,
  cosine: (value) => value,
};

/** A scratch folder for index files, with Grebe's searcher over it and paimon-vindex beside it, for one test file. */
export async function bothSearchers() {
  const oracle = await PythonOracle.start();
  const folder = mkdtempSync(join(tmpdir(), 'grebe-vindex-'));
  afterAll(async () => {
    await oracle.close();
    rmSync(folder, { recursive: true, force: true });
  });
  return { oracle, folder, searcher: new VectorSearcher(new LocalStorage(folder), 64 * MiB) };
}
