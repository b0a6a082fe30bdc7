import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { decodeAvro } from '../../lake-reader/formats/avro.ts';
import type { IndexEntry, ManifestEntry, ManifestMeta } from '../../lake-reader/formats/manifest.ts';
import { decodeSnapshot } from '../../lake-reader/formats/snapshot.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import type { Storage } from '../../lake-reader/storage/storage.ts';
import { Warehouse } from '../../lake-reader/table/warehouse.ts';
import { type FixtureName, tableFolder } from '../../sql-tests/fixtures/fixtures.ts';
import { expireSnapshots } from './expire-snapshots.ts';
import { type OrphanOptions, removeOrphanFiles } from './orphan-files.ts';
import type { Retention } from './retention.ts';

/** Late enough for every snapshot and file to be old. */
export const FAR_FUTURE = Date.UTC(2200, 0);

/** Runs before each call to the storage. */
export type Intercept = (method: string, path: string) => unknown;

const HOLDER = /(^|\/)(snapshot\/snapshot|tag\/tag|changelog\/changelog)-[^/]+$/;
const NEVER_NAMED = /(^|\/)(snapshot|schema|tag|consumer|changelog)\/[^/]+$/;

/** The table `db.t` in a warehouse of its own, which lasts until the test ends. */
export class TableCopy {
  readonly root = mkdtempSync(join(tmpdir(), 'grebe-cleanup-'));
  readonly folder = join(this.root, 'db.db', 't');

  constructor(fixture?: FixtureName) {
    onTestFinished(() => rmSync(this.root, { recursive: true }));
    if (fixture) cpSync(tableFolder(fixture), this.folder, { recursive: true });
  }

  /** As a new process would see it. `intercept` applies once the table is loaded. */
  async open(intercept?: Intercept) {
    const local = new LocalStorage(this.root);
    const state = await new Warehouse(local).table('db', 't');
    const storage = new Proxy<Storage>(local, {
      get:
        (_, method: 'read') =>
        async (...args: [string]) => {
          await intercept?.(method, args[0].replace('db.db/t/', ''));
          return local[method](...args);
        },
    });
    return [new Warehouse(storage), state] as const;
  }

  async expire(overrides: Partial<Retention>, intercept?: Intercept, now = FAR_FUTURE) {
    return expireSnapshots(...(await this.open(intercept)), overrides, now);
  }

  async removeOrphans(options: OrphanOptions = {}, intercept?: Intercept, now = FAR_FUTURE) {
    return removeOrphanFiles(...(await this.open(intercept)), options, now);
  }

  read(path: string) {
    return readFileSync(join(this.folder, path));
  }

  write(path: string, content: string | Uint8Array) {
    mkdirSync(dirname(join(this.folder, path)), { recursive: true });
    writeFileSync(join(this.folder, path), content);
  }

  remove(path: string) {
    rmSync(join(this.folder, path), { recursive: true });
  }

  snapshot(id: number) {
    return decodeSnapshot(this.read(`snapshot/snapshot-${id}`));
  }

  setOptions(options: Record<string, string>) {
    const path = this.files().findLast((each) => each.startsWith('schema/'))!;
    const schema = JSON.parse(String(this.read(path)));
    this.write(path, JSON.stringify({ ...schema, options: { ...schema.options, ...options } }));
  }

  files() {
    const paths = readdirSync(this.folder, { recursive: true }) as string[];
    return paths.filter((path) => statSync(join(this.folder, path)).isFile()).sort();
  }

  snapshotIds() {
    const ids = this.files().flatMap((path) => /^snapshot\/snapshot-(\d+)$/.exec(path)?.[1] ?? []);
    return ids.map(Number).sort((a, b) => a - b);
  }

  /** Compares the files with those that snapshots, tags and branches name, found by replaying each one in full. */
  audit() {
    const paths = this.files();
    const needed = new Set(paths.filter((path) => HOLDER.test(path)).flatMap((path) => this.#namedBy(path)));
    const present = new Set(paths.filter((path) => !NEVER_NAMED.test(path)).map((path) => basename(path)));
    return {
      missing: [...needed].filter((name) => !present.has(name)),
      unused: [...present].filter((name) => !needed.has(name)),
    };
  }

  #namedBy(holder: string) {
    const snapshot = decodeSnapshot(this.read(holder));
    const records = <T>(name: string) =>
      existsSync(join(this.folder, 'manifest', name)) ? decodeAvro<T>(this.read(`manifest/${name}`)) : [];
    const lists = [snapshot.baseManifestList, snapshot.deltaManifestList, snapshot.changelogManifestList ?? []].flat();
    const manifests = lists.flatMap(records<ManifestMeta>).map((meta) => meta._FILE_NAME);
    const balance = new Map<string, number>();
    for (const { _KIND, _FILE } of manifests.flatMap(records<ManifestEntry>)) {
      for (const name of [_FILE._FILE_NAME, ..._FILE._EXTRA_FILES]) {
        balance.set(name, (balance.get(name) ?? 0) + (_KIND === 0 ? 1 : -1));
      }
    }
    const data = [...balance].filter(([, count]) => count > 0).map(([name]) => name);
    const indexManifest = [snapshot.indexManifest ?? []].flat();
    const indexes = indexManifest.flatMap(records<IndexEntry>).map((entry) => entry._FILE_NAME);
    return [lists, manifests, data, indexManifest, indexes, snapshot.statistics ?? []].flat();
  }
}

/** The audit of a table that has all it needs and nothing else. */
export const TIDY = { missing: [], unused: [] };
