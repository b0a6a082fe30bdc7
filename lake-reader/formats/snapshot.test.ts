import { expect, test } from 'vitest';
import { acceptedCuts, fixtureFiles } from './fixture-metadata.testing.ts';
import { decodeSnapshot, encodeSnapshot } from './snapshot.ts';

const files = fixtureFiles('level0', 'snapshot', /^snapshot-/).map((file) => file.bytes);

test("snapshots are written as Java's text, but for its space before a colon", () => {
  expect(files).not.toEqual([]);
  for (const bytes of files) {
    expect(String(encodeSnapshot(decodeSnapshot(bytes)))).toBe(String(bytes).replaceAll('" :', '":'));
  }
});

test('longs keep all their digits, NULLs are left out and the version is filled in', () => {
  const { version, indexManifest, ...rest } = decodeSnapshot(files[0]!);
  const snapshot = { ...rest, watermark: -(2n ** 63n), nextRowId: 2n ** 53n + 1n, properties: { key: '"é"' } };
  const written = encodeSnapshot({ ...snapshot, indexManifest: null });
  expect(decodeSnapshot(written)).toStrictEqual({ ...snapshot, version: 3 });
});

test('a cut or incomplete snapshot is an error', () => {
  expect(acceptedCuts(files[0]!, decodeSnapshot)).toEqual([]);
  expect(() => decodeSnapshot(Buffer.from('{"id": 1}'))).toThrow('it lacks');
});
