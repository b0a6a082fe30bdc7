// Searches a folder of text files by meaning, with Grebe in this process.
//
//   node search.js index FOLDER
//   node search.js ask QUESTION

import { readdir, readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { pipeline } from '@huggingface/transformers';
import { open } from 'grebe';

/** The model reads some 250 tokens at once, so a longer paragraph is cut into passages. */
const PASSAGE = /\S.{0,800}(?=\s|$)/g;

const [command, ...words] = process.argv.slice(2);
if (!['index', 'ask'].includes(command) || words.length === 0) {
  console.error('Usage: node search.js index FOLDER | node search.js ask QUESTION');
  process.exit(2);
}

const model = await pipeline('feature-extraction', 'Xenova/all-MiniLM-L6-v2', { dtype: 'q8' });
const embed = async (text) => (await model(text, { pooling: 'mean', normalize: true })).data;

const onOneLine = (text) => text.replace(/[\s\p{Cc}]+/gu, ' ').trim();

async function* passagesIn(folder, run) {
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile() || !/\.(txt|md)$/i.test(entry.name)) continue;
    const path = join(entry.parentPath, entry.name);
    const paragraphs = (await readFile(path, 'utf8')).split(/\n\s*\n/);
    const passages = paragraphs.flatMap((paragraph) => onOneLine(paragraph).match(PASSAGE) ?? []);
    for (const [number, text] of passages.entries())
      yield { file: relative(folder, path), number, text, run, embedding: await embed(text) };
  }
}

async function index(grebe, folder) {
  const run = Date.now();
  const { rows } = await grebe.load('passages', passagesIn(folder, run));
  // What this run has not replaced is no longer in the folder.
  await grebe.query('DELETE FROM passages WHERE run <> ?', [run]);
  console.log(`Indexed ${rows} passages.`);
}

async function ask(grebe, question) {
  const { rows } = await grebe.query(
    `SELECT file, text, cosine_similarity_approximate(embedding, ?) AS score FROM passages ORDER BY score DESC LIMIT 3`,
    [await embed(question)],
  );
  for (const { file, text, score } of rows) console.log(`${score.toFixed(2)}  ${file}\n      ${text}`);
}

const grebe = await open(process.env.GREBE_WAREHOUSE ?? './lake');
try {
  await grebe.query(`CREATE TABLE IF NOT EXISTS passages (
    file STRING, number INT, text STRING, run BIGINT, embedding VECTOR<FLOAT, 384>, PRIMARY KEY (file, number)
  ) TBLPROPERTIES ('pk-vector.index.columns' = 'embedding', 'fields.embedding.pk-vector.index.type' = 'ivf-rq',
    'fields.embedding.pk-vector.distance.metric' = 'cosine')`);
  await (command === 'index' ? index : ask)(grebe, words.join(' '));
} finally {
  await grebe.close();
}
