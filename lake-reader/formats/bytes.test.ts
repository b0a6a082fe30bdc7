import { expect, test } from 'vitest';
import { section, signedBigEndian } from './bytes.ts';

test('a section must fit', () => {
  const bytes = Uint8Array.of(1, 2, 3);
  expect(section(bytes, 1, 2)).toEqual(Uint8Array.of(2, 3));
  expect(() => section(bytes, 2, 2)).toThrow(RangeError);
  expect(() => section(bytes, -1, 1)).toThrow(RangeError);
  expect(() => section(bytes, 1, -1)).toThrow(RangeError);
});

test.each([
  ['', 0n],
  ['80', -128n],
  ['0080', 128n],
  ['ff0000000000000000', -(2n ** 64n)],
])('the bytes "%s" are the integer %s', (hex, value) => {
  expect(signedBigEndian(Buffer.from(hex, 'hex'))).toBe(value);
});
