import { expect, test } from 'vitest';
import { acceptedCuts, fixtureRecords } from './fixture-metadata.testing.ts';
import type { IndexEntry } from './manifest.ts';
import { decodeSegmentSource, encodeSegmentSource } from './segment-source.ts';

const source = { level: 5, files: [{ name: 'data-1.parquet', rowCount: 2n ** 60n + 1n }] };

test("sources are written as Java's bytes", () => {
  const stored = (['flat_l2', 'rq_l2'] as const)
    .flatMap((table) => fixtureRecords<IndexEntry>(table, /^index-manifest-/))
    .flatMap((entry) => entry._GLOBAL_INDEX?._SOURCE_META ?? []);
  expect(stored).not.toEqual([]);
  expect(stored.map((bytes) => encodeSegmentSource(decodeSegmentSource(bytes)!))).toEqual(stored);
});

test('a source comes back as it was, and a cut one is an error', () => {
  expect(decodeSegmentSource(encodeSegmentSource(source))).toEqual(source);
  expect(acceptedCuts(encodeSegmentSource(source), decodeSegmentSource)).toEqual([]);
});

test('another version, or trailing bytes, is not taken for ours', () => {
  expect(decodeSegmentSource(encodeSegmentSource(source).fill(2, 3, 4))).toBeNull();
  expect(decodeSegmentSource(Buffer.concat([encodeSegmentSource(source), Buffer.of(0)]))).toBeNull();
});
