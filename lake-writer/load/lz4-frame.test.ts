import { expect, test } from 'vitest';
import { decompressLz4Frame } from './lz4-frame.ts';

/** The stored block "abcd", then a block that repeats those four bytes and adds "e". */
const frame = (flags, checksum) =>
  Buffer.from(
    `04224d18${flags}4000 0400008061626364${checksum} 050000000004001065${checksum} 00000000`.replaceAll(' ', ''),
    'hex',
  );

test.each([
  ['without', frame('40', '')],
  ['with', frame('50', 'ffffffff')],
])('decodes linked blocks %s checksums', (_, bytes) => {
  expect(String(Buffer.from(decompressLz4Frame(bytes)))).toBe('abcdabcde');
  expect(() => decompressLz4Frame(bytes.subarray(0, -5))).toThrow(RangeError);
});
