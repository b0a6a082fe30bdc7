import { afterAll, beforeAll, expect, test } from 'vitest';
import { RowMask } from '../../core/columns/row-mask.ts';
import { decodeDeletionVector, encodeDeletionFile } from '../../lake-reader/formats/deletion-vector.ts';
import type { IndexEntry } from '../../lake-reader/formats/manifest.ts';
import { encodeSnapshot } from '../../lake-reader/formats/snapshot.ts';
import { isEnabled } from '../../lake-reader/table/options.ts';
import { TableCopy } from '../../lake-writer/cleanup/table-copy.testing.ts';
import { ManifestWriter } from '../../lake-writer/manifests/manifest-writer.ts';
import { type FixtureName, loadExpected } from '../fixtures/fixtures.ts';
import { sortedById } from './expectations.ts';
import { JavaOracle } from './oracle.ts';

let java: JavaOracle;
beforeAll(async () => {
  java = await JavaOracle.start();
});
afterAll(() => java.close());

test.each<FixtureName>(['rq_l2', 'rq_inner_product', 'flat_inner_product'])(
  'Java reads, compacts and expires %s once all its metadata is ours',
  async (name) => {
    const copy = new TableCopy(name);
    const table = { warehouse: copy.root, table: 'db.t' };
    const before = await java.describe(table);
    const [warehouse, { path, schema, snapshot, buckets, indexFiles }] = await copy.open();

    const rewritten = (entry: IndexEntry): IndexEntry => {
      const vectors = entry._DELETIONS_VECTORS_RANGES?.map(({ f0, f1 }) => {
        const live = RowMask.all(before.files.find((file) => file.name === f0)!.rows);
        const block = copy.read(`index/${entry._FILE_NAME}`).subarray(f1);
        for (const row of decodeDeletionVector(block, live.length)) live.delete(row);
        return { fileName: f0, live };
      });
      if (!vectors) return entry;
      const { bytes, ranges } = encodeDeletionFile(vectors, isEnabled(schema, 'deletion-vectors.bitmap64'));
      copy.write(`index/${entry._FILE_NAME}`, bytes);
      return { ...entry, _FILE_SIZE: BigInt(bytes.length), _DELETIONS_VECTORS_RANGES: ranges };
    };
    // A manifest for each bucket gives Java something to skip by our summaries.
    const writer = new ManifestWriter(warehouse.storage, path, schema);
    const manifests = await Promise.all(buckets.map((bucket) => writer.writeEntries(bucket.entries)));
    const [base, delta] = await Promise.all([writer.writeList(manifests.flat()), writer.writeList([])]);
    const ours = {
      ...snapshot!,
      ...{ baseManifestList: base.name, baseManifestListSize: base.size },
      ...{ deltaManifestList: delta.name, deltaManifestListSize: delta.size },
      indexManifest: await writer.writeIndex(indexFiles.map(rewritten)),
    };
    copy.write(`snapshot/snapshot-${ours.id}`, encodeSnapshot(ours));
    await copy.removeOrphans();

    const byName = (files: readonly { name: string }[]) => files.toSorted((a, b) => a.name.localeCompare(b.name));
    const after = await java.describe(table);
    expect([after.files, after.segments].map(byName)).toEqual([before.files, before.segments].map(byName));
    expect(sortedById((await java.read(table)).rows)).toEqual(loadExpected(name).rows);
    expect((await java.compact(table, 'full')).snapshot).toBeGreaterThan(ours.id);
    expect(sortedById((await java.read(table)).rows)).toEqual(loadExpected(name).rows);
    expect(copy.snapshotIds()).not.toContain(ours.id);
  },
);
