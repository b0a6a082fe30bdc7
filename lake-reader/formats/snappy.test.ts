import { expect, test } from 'vitest';
import { acceptedCuts } from './fixture-metadata.testing.ts';
import { decompressSnappy } from './snappy.ts';

// The size, a literal of two bytes, then a copy of six from two back.
const BLOCK = Uint8Array.of(8, 0x04, 97, 98, 0x09, 2);

test('literals and copies are expanded', () => {
  expect(String(Buffer.from(decompressSnappy(BLOCK)))).toBe('abababab');
});

test('a cut block or an impossible size is an error', () => {
  expect(acceptedCuts(BLOCK, decompressSnappy)).toEqual([]);
  expect(() => decompressSnappy(Uint8Array.of(0xff, 0xff, 0xff, 0xff, 0x07))).toThrow('impossible size');
});
