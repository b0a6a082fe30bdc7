import { join } from 'node:path';
import { cached, INTEROP, pythonEnvironment, run } from './setup.ts';
import { readVectorFile } from './vector-files.ts';

/** Where Debian's wordnet-base puts the database. */
export const WORDNET: string = process.env.WORDNET_DIR ?? '/usr/share/wordnet';
export const MINILM_DIMENSION = 384;

/** The interpreter that can run all-MiniLM-L6-v2. */
export function setUpEmbedding(): Promise<string> {
  return pythonEnvironment('embedding', join(INTEROP, 'demo', 'requirements.txt'));
}

/**
 * The unit-length embeddings of WordNet's 117,659 glosses, one after another, sorted by part of speech and topic.
 * The first call downloads the model from Hugging Face and computes for several minutes.
 */
export async function loadGlossEmbeddings(): Promise<Float32Array> {
  const folder = await cached('wordnet-glosses', 'all-MiniLM-L6-v2', async (target) => {
    const script = join(INTEROP, 'demo', 'embed_glosses.py');
    await run(await setUpEmbedding(), ['-B', script, WORDNET, join(target, 'embeddings.f32')]);
  });
  return readVectorFile(join(folder, 'embeddings.f32'));
}
