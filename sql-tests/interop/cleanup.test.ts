import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { TableCopy, TIDY } from '../../lake-writer/cleanup/table-copy.testing.ts';
import { Cluster } from '../cluster.testing.ts';
import { sortedById } from './expectations.ts';
import { deletes, indexed } from './histories/history.ts';
import { dense, itemColumns, items, range } from './histories/sample-data.ts';
import { JavaOracle } from './oracle.ts';
import type { Options, Row, TableDefinition, Version } from './protocol.ts';

const rows = items(dense(4));
const KEYED = { primaryKey: ['id'], options: { ...indexed('ivf-flat', 'l2'), bucket: '2' } };
const KEEP_ALL = { 'snapshot.num-retained.min': '1000', 'manifest.merge-min-count': '4' };

let java: JavaOracle;
beforeAll(async () => {
  java = await JavaOracle.start();
});
afterAll(() => java.close());

const refOf = (copy: TableCopy, table = 't') => ({ warehouse: copy.root, table: `db.${table}` });

async function create(definition: Partial<TableDefinition>, options: Options = KEEP_ALL) {
  const copy = new TableCopy();
  await java.create(refOf(copy), {
    columns: itemColumns(4),
    ...definition,
    options: { ...definition.options, ...options },
  });
  return copy;
}

/** Upserts, deletes, a full compaction and an overwrite, with a tag, and a branch that has commits and a tag of its own. */
async function withHistory(definition: Partial<TableDefinition>) {
  const copy = await create(definition);
  const [main, branch] = [refOf(copy), refOf(copy, 't$branch_b')];
  await java.write(main, rows(range(0, 40), 1));
  await java.tag(main, 'fork');
  await java.branch(main, 'b', 'fork');
  // From here on, only the branch holds the first files.
  copy.remove('tag/tag-fork');
  await java.write(branch, rows(range(30, 50), 2));
  await java.tag(branch, 'aside');
  await java.write(branch, rows(range(45, 55), 3));
  await java.write(main, rows(range(20, 60), 4));
  if (definition.primaryKey) await java.write(main, deletes(rows(range(0, 10), 4)));
  await java.tag(main, 'kept');
  await java.write(main, rows(range(50, 70), 5));
  if (definition.primaryKey) await java.compact(main, 'full');
  await java.write(main, rows(range(100, 120), 6), { overwrite: true });
  await java.write(main, rows(range(110, 130), 7));
  return copy;
}

const inOrder = (found: readonly Row[]) => sortedById(found.toSorted((a, b) => Number(a[2]) - Number(b[2])));

/** What Java and Grebe read at every snapshot and tag of the table and of its branch. */
async function readEverything(copy: TableCopy) {
  // Grebe reads no branches, so it is shown this one as a table.
  const asTable = join(copy.root, 'db.db', 'b');
  const ownMetadata = /\/t\/(snapshot|tag|schema|branch)$/;
  rmSync(asTable, { recursive: true, force: true });
  cpSync(copy.folder, asTable, { recursive: true, filter: (path) => !ownMetadata.test(path) });
  cpSync(join(copy.folder, 'branch', 'branch-b'), asTable, { recursive: true });
  const grebe = await Cluster.start(copy.root, { database: 'db' });
  onTestFinished(() => grebe.close());

  const found: Record<string, unknown> = {};
  for (const path of copy.files()) {
    const [, branch, kind, name] = /^(branch\/branch-b\/)?(snapshot|tag)\/\2-(.+)$/.exec(path) ?? [];
    if (!name) continue;
    const version: Version = kind === 'tag' ? { tag: name } : { snapshot: Number(name) };
    found[path] = [
      inOrder((await java.read(refOf(copy, branch ? 't$branch_b' : 't'), version)).rows),
      inOrder(
        await grebe.rows(
          `SELECT * FROM ${branch ? 'b' : 't'} FOR VERSION AS OF ${kind === 'tag' ? `'${name}'` : name}`,
        ),
      ),
    ];
  }
  return found;
}

test.each<[string, Partial<TableDefinition>]>([
  ['an indexed key table', KEYED],
  [
    'a key table with changelogs and index files beside its data',
    { ...KEYED, options: { ...KEYED.options, 'changelog-producer': 'input', 'index-file-in-data-file-dir': 'true' } },
  ],
  [
    'a partitioned append table with file indexes',
    {
      partitionBy: ['label'],
      options: {
        'file-index.bloom-filter.columns': 'id',
        'file-index.bloom-filter.id.items': '1000',
        'file-index.in-manifest-threshold': '1 b',
      },
    },
  ],
])('in %s, all that is kept reads the same and nothing else is left', async (_, definition) => {
  const copy = await withHistory(definition);
  const before = await readEverything(copy);
  const ids = copy.snapshotIds();
  // Java writes changelog files for an overwrite and never commits them.
  const { unused } = copy.audit();
  expect(unused.filter((name) => !name.startsWith('changelog-'))).toEqual([]);
  expect((await copy.removeOrphans()).files).toBe(unused.length);
  await java.consumer(refOf(copy), 'stream', 3);
  expect(await copy.expire({ retainMin: 1 })).toBe(2);
  expect(copy.audit()).toEqual(TIDY);
  copy.remove('consumer');
  expect(await copy.expire({ retainMin: 2 })).toBe(ids.length - 4);
  expect(copy.audit()).toEqual(TIDY);
  expect(await copy.removeOrphans()).toEqual({ files: 0, bytes: 0 });

  const after = await readEverything(copy);
  for (const id of ids.slice(0, -2)) delete before[`snapshot/snapshot-${id}`];
  expect(after).toEqual(before);

  // Dropping a branch leaves its files to orphan removal.
  copy.remove('branch');
  expect((await copy.removeOrphans()).files).toBeGreaterThan(0);
  expect(copy.audit()).toEqual(TIDY);
  const options = { 'snapshot.num-retained.min': '1', 'snapshot.num-retained.max': '1' };
  const { snapshot } = await java.write({ ...refOf(copy), options }, rows([500], 8));
  expect(copy.snapshotIds()).toEqual([snapshot]);
});

test.each(['none', 'input'])("Java's long-lived changelogs are left whole (producer: %s)", async (producer) => {
  const copy = await create(KEYED, {
    'changelog-producer': producer,
    'snapshot.num-retained.min': '2',
    'snapshot.num-retained.max': '2',
    'changelog.num-retained.min': '50',
    'changelog.num-retained.max': '50',
  });
  for (const version of [1, 2, 3]) await java.write(refOf(copy), rows(range(0, 20), version));
  const before = copy.files();
  expect(before).toContain('changelog/changelog-1');
  await expect(copy.expire({ retainMin: 1 })).rejects.toThrow('changelogs that outlive their snapshots');
  await copy.removeOrphans();
  expect(copy.files()).toEqual(before);
});
