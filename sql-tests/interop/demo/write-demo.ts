/** Rewrites the bundled table demo.words. */
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { indexed, NEWEST_SNAPSHOT_ONLY } from '../histories/history.ts';
import { JavaOracle } from '../oracle.ts';
import type { TableDefinition } from '../protocol.ts';
import { INTEROP, REPOSITORY, run, withScratchFolder } from '../setup.ts';
import { MINILM_DIMENSION as DIMENSION, setUpEmbedding, WORDNET } from '../wordnet-glosses.ts';

const WAREHOUSE = join(REPOSITORY, 'deploy', 'demo', 'warehouse');

const WORDS: TableDefinition = {
  columns: [
    { name: 'id', type: 'INT' },
    { name: 'word', type: 'STRING' },
    { name: 'gloss', type: 'STRING' },
    { name: 'embedding', type: `VECTOR<FLOAT, ${DIMENSION}>` },
  ],
  primaryKey: ['id'],
  options: {
    ...indexed('ivf-rq', 'cosine'),
    bucket: '2',
    'parquet.enable.dictionary#embedding.list.element': 'false',
    'parquet.compression#embedding.list.element': 'uncompressed',
  },
};

const python = await setUpEmbedding();
const java = await JavaOracle.start();
await withScratchFolder(async (scratch) => {
  await run(python, ['-B', join(INTEROP, 'demo', 'embed_words.py'), WORDNET, scratch]);
  const entries: [word: string, gloss: string][] = JSON.parse(readFileSync(join(scratch, 'words.json'), 'utf8'));
  const table = { warehouse: join(scratch, 'warehouse'), table: 'demo.words' };
  await java.create(table, WORDS);
  await java.writeVectors(
    { ...table, options: NEWEST_SNAPSHOT_ONLY },
    {
      vectorsFile: join(scratch, 'embeddings.f32'),
      vectorColumn: 'embedding',
      dimension: DIMENSION,
      rowNumberColumn: 'id',
      columns: { word: entries.map(([word]) => word), gloss: entries.map(([, gloss]) => gloss) },
    },
  );
  rmSync(WAREHOUSE, { recursive: true, force: true });
  cpSync(table.warehouse, WAREHOUSE, { recursive: true });
  console.log(`demo.words: ${entries.length} rows`);
}).finally(() => java.close());
