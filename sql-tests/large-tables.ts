// Tables with very many partitions, files or snapshots, made in seconds from links to the files of one small commit.

import { randomUUID } from 'node:crypto';
import { copyFileSync, linkSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { INT } from '../core/types.ts';
import { encodeBinaryRow } from '../lake-reader/formats/binary-row.ts';
import type { ManifestEntry } from '../lake-reader/formats/manifest.ts';
import { encodeSnapshot } from '../lake-reader/formats/snapshot.ts';
import { LocalStorage } from '../lake-reader/storage/local-storage.ts';
import { bucketDirectories, manifestPath, numberedPath } from '../lake-reader/table/layout.ts';
import { DEFAULT_DATABASE, Warehouse } from '../lake-reader/table/warehouse.ts';
import { commit } from '../lake-writer/commit/commit.ts';

/** ext4 allows a file 65,000 names. */
const MOST_LINKS = 50_000;

/** Returns a function that gives the file's content one more name. */
function twinsOf(file: string): (twin: string) => void {
  let [original, links] = [file, 0];
  return (twin) => {
    if (++links % MOST_LINKS > 0) return linkSync(original, twin);
    copyFileSync(original, twin);
    original = twin;
  };
}

/** Makes a table without keys or partitions hold its files `times` over. */
export async function multiplyFiles(root: string, table: string, times: number): Promise<void> {
  const warehouse = new Warehouse(new LocalStorage(root));
  const state = await warehouse.table(DEFAULT_DATABASE, table);
  const { entries, directories } = state.buckets[0]!;
  const twins = entries.map(({ _FILE }) => twinsOf(join(root, directories.data, _FILE._FILE_NAME)));
  const added = Array.from({ length: times - 1 }, () =>
    entries.map((entry, at) => {
      const _FILE_NAME = entry._FILE._FILE_NAME.replace(/[0-9a-f-]{36}/, `-${randomUUID().slice(1)}`);
      twins[at]!(join(root, directories.data, _FILE_NAME));
      return { ...entry, _FILE: { ...entry._FILE, _FILE_NAME, _FIRST_ROW_ID: null } };
    }),
  ).flat();
  await commit(warehouse, state, async () => ({ kind: 'APPEND', added, removed: [] }));
}

/** Repeats the one bucket of a key table, whose partition is the INT 0, in partitions 1 up to `count`. */
export async function multiplyPartitions(root: string, table: string, count: number): Promise<void> {
  const warehouse = new Warehouse(new LocalStorage(root));
  const state = await warehouse.table(DEFAULT_DATABASE, table);
  const { entries, indexEntries, directories } = state.buckets[0]!;
  const added: ManifestEntry[] = [];
  const indexFiles = [...indexEntries];
  for (let partition = 1; partition < count; partition++) {
    const _PARTITION = encodeBinaryRow([partition], [INT]);
    const { data, index } = bucketDirectories(state.path, state.schema, [partition], 0);
    mkdirSync(join(root, data), { recursive: true });
    for (const entry of entries) {
      linkSync(join(root, directories.data, entry._FILE._FILE_NAME), join(root, data, entry._FILE._FILE_NAME));
      added.push({ ...entry, _PARTITION });
    }
    for (const entry of indexEntries) {
      const _FILE_NAME = `index-${randomUUID()}-0`;
      linkSync(join(root, directories.index, entry._FILE_NAME), join(root, index, _FILE_NAME));
      indexFiles.push({ ...entry, _PARTITION, _FILE_NAME });
    }
  }
  await commit(warehouse, state, async () => ({ kind: 'APPEND', added, removed: [], indexFiles }));
}

/** Adds commits that change nothing, until the table has `count` snapshots. */
export async function multiplySnapshots(root: string, table: string, count: number): Promise<void> {
  const warehouse = new Warehouse(new LocalStorage(root));
  const before = await warehouse.table(DEFAULT_DATABASE, table);
  await commit(warehouse, before, async () => ({ kind: 'APPEND', added: [], removed: [] }));
  const { path, snapshot } = await warehouse.table(DEFAULT_DATABASE, table);
  const [base, delta] = [snapshot!.baseManifestList, snapshot!.deltaManifestList].map((list) => {
    const twin = twinsOf(join(root, manifestPath(path, list)));
    return (): string => {
      const name = `manifest-list-${randomUUID()}-0`;
      twin(join(root, manifestPath(path, name)));
      return name;
    };
  });
  for (let id = snapshot!.id + 1; id <= count; id++) {
    const next = { ...snapshot!, id, uuid: randomUUID(), baseManifestList: base!(), deltaManifestList: delta!() };
    writeFileSync(join(root, numberedPath(path, 'snapshot', id)), encodeSnapshot(next));
  }
  writeFileSync(join(root, path, 'snapshot/LATEST'), String(count));
}
