import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type * as Arrow from 'apache-arrow';
import { GrebeError, messageOf } from '../../core/errors.ts';

/** It asks for Node 22 but runs on 20. In 0.37.1, IVF_RQ lost most of its recall at 2,048 dimensions. */
export const LANCEDB_VERSION = '0.40.0';
/** It needs an older Arrow than Grebe's. */
const PACKAGES = [`@lancedb/lancedb@${LANCEDB_VERSION}`, 'apache-arrow@18.1.0'];

// The parts of its interface that are used here.
type VectorQuery = {
  distanceType(metric: string): VectorQuery;
  select(columns: readonly string[]): VectorQuery;
  where(predicate: string): VectorQuery;
  limit(k: number): VectorQuery;
  nprobes(count: number): VectorQuery;
  refineFactor(factor: number): VectorQuery;
  ef(width: number): VectorQuery;
  bypassVectorIndex(): VectorQuery;
  toArrow(options: { maxBatchLength: number }): Promise<Arrow.Table>;
};
export type LanceTable = {
  vectorSearch(query: readonly number[]): VectorQuery;
  add(rows: Arrow.Table): Promise<unknown>;
  createIndex(column: string, options: { config: unknown }): Promise<void>;
};
type Connection = {
  createTable(name: string, rows: Arrow.Table): Promise<LanceTable>;
  openTable(name: string): Promise<LanceTable>;
};
export type LanceDb = Readonly<{
  arrow: typeof Arrow;
  connect(location: string, options?: object): Promise<Connection>;
  rerankers: { RRFReranker: { create(): Promise<unknown> } };
  Index: Record<'bitmap' | 'ivfRq' | 'ivfFlat' | 'hnswSq' | 'fts', (options?: object) => unknown>;
}>;

/** Loads the released package from a folder under `peers`, and first has npm install it there if need be. */
export async function loadLanceDb(peers: string): Promise<LanceDb> {
  const folder = join(peers, `lancedb-${LANCEDB_VERSION}`);
  if (!existsSync(folder)) {
    console.error(`Installing ${PACKAGES.join(' and ')} into ${folder}...`);
    await install(peers, folder).catch((cause) => {
      if (existsSync(folder)) return;
      const remedy = 'It needs npm, its registry and a writable --peer-dir.';
      throw new GrebeError('INVALID_ARGUMENT', `Cannot install LanceDB: ${messageOf(cause)}. ${remedy}`, { cause });
    });
  }
  const require = createRequire(join(folder, 'package.json'));
  const { connect, Index, rerankers } = require('@lancedb/lancedb');
  return { connect, Index, rerankers, arrow: require('apache-arrow') };
}

/** The folder appears only once it is whole. */
async function install(peers: string, folder: string): Promise<void> {
  mkdirSync(peers, { recursive: true });
  const partial = mkdtempSync(`${folder}-partial-`);
  try {
    const flags = ['--no-audit', '--no-fund', '--save-exact', '--ignore-scripts'];
    await promisify(execFile)('npm', ['install', '--prefix', partial, ...flags, ...PACKAGES]);
    renameSync(partial, folder);
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
}
