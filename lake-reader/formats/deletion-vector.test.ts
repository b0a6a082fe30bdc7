import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RowMask } from '../../core/columns/row-mask.ts';
import { decodeDeletionVector, encodeDeletionFile } from './deletion-vector.ts';
import { acceptedCuts, fixtureFiles, fixtureRecords } from './fixture-metadata.testing.ts';
import { DELETION_VECTORS, type IndexEntry } from './manifest.ts';

function liveWithout(rowCount: number, deleted: Iterable<number>) {
  const live = RowMask.all(rowCount);
  for (const row of deleted) live.delete(row);
  return live;
}

// Not rq_inner_product: where a run and an array take equal room, the two Roaring libraries choose differently.
test.each([
  ['rq_l2', false],
  ['flat_l2', false],
  ['level0_partitioned', true],
] as const)("the deletion files of %s are written as Java's bytes", (table, bitmap64) => {
  const entries = fixtureRecords<IndexEntry>(table, /^index-manifest-/).filter(
    (entry) => entry._INDEX_TYPE === DELETION_VECTORS,
  );
  expect(entries).not.toEqual([]);
  for (const { _FILE_NAME, _DELETIONS_VECTORS_RANGES: ranges } of entries) {
    const { bytes } = fixtureFiles(table, 'index', new RegExp(`^${_FILE_NAME}$`))[0]!;
    const vectors = ranges!.map(({ f0, f1 }) => ({
      fileName: f0,
      live: liveWithout(100_000, decodeDeletionVector(bytes.subarray(f1), 100_000)),
    }));
    expect(encodeDeletionFile(vectors, bitmap64)).toEqual({ bytes, ranges });
  }
});

test.each([false, true])('masks come back as they were (64-bit: %s)', (bitmap64) => {
  const mask = fc.integer({ min: 1, max: 200_000 }).chain((rowCount) => {
    const scattered = fc.uniqueArray(fc.nat(rowCount - 1));
    const tail = fc.nat(Math.min(rowCount, 5000)).map((length) => Array.from({ length }, (_, at) => rowCount - 1 - at));
    return fc.record({ rowCount: fc.constant(rowCount), deleted: fc.oneof(scattered, tail) });
  });
  fc.assert(
    fc.property(fc.array(mask, { maxLength: 3 }), (masks) => {
      const vectors = masks.map(({ rowCount, deleted }) => ({ fileName: 'f', live: liveWithout(rowCount, deleted) }));
      const { bytes, ranges } = encodeDeletionFile(vectors, bitmap64);
      masks.forEach(({ rowCount, deleted }, at) => {
        const found = decodeDeletionVector(bytes.subarray(ranges[at]!.f1), rowCount);
        expect(found).toEqual(Uint32Array.from(deleted).sort());
        expect(ranges[at]!._CARDINALITY).toBe(BigInt(deleted.length));
      });
    }),
    { numRuns: 40 },
  );
});

test.each([false, true])('a cut, changed or overlong vector is an error (64-bit: %s)', (bitmap64) => {
  const block = encodeDeletionFile([{ fileName: 'f', live: liveWithout(50, [3, 49]) }], bitmap64).bytes.subarray(1);
  expect(acceptedCuts(block, (cut) => decodeDeletionVector(cut, 50))).toEqual([]);
  for (let changed = 4; changed < block.length; changed++) {
    const copy = Uint8Array.from(block, (byte, at) => (at === changed ? byte ^ 1 : byte));
    expect(() => decodeDeletionVector(copy, 50)).toThrow('fails its checksum');
  }
  expect(() => decodeDeletionVector(block, 49)).toThrow('beyond the end');
});
