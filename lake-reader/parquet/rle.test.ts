import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeRle, RleEncoder } from './rle.ts';

test('runs of any length and width are decoded as they were encoded', () => {
  const runs = fc.array(fc.tuple(fc.nat(), fc.constantFrom(1, 1, 1, 2, 7, 8, 9, 200)), { maxLength: 100, size: 'max' });
  const noise = fc.array(fc.tuple(fc.nat(), fc.constant(1)), { minLength: 490, maxLength: 520 });
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 31 }), fc.oneof(fc.constant([]), noise), runs, (bitWidth, head, tail) => {
      const encoder = new RleEncoder(bitWidth);
      const expected = [...head, ...tail].flatMap(([value, count]) => {
        encoder.push(value % 2 ** bitWidth, count);
        return Array(count).fill(value % 2 ** bitWidth);
      });
      expect([...decodeRle(encoder.finish(), bitWidth, new Int32Array(expected.length))]).toEqual(expected);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("0 to 7 in three bits are the bytes of Parquet's specification", () => {
  const encoder = new RleEncoder(3);
  for (let value = 0; value < 8; value++) encoder.push(value, 1);
  expect([...encoder.finish()]).toEqual([0b11, 0b10001000, 0b11000110, 0b11111010]);
});

test('a run that is cut short is an error', () => {
  expect(() => decodeRle(Uint8Array.of(0b11, 0), 3, new Int32Array(8))).toThrow(RangeError);
});
