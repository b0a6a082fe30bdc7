import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scanNumber, scanned } from './scan-number.ts';

function scan(text, single) {
  const end = scanNumber(Buffer.from(text), 0, text.length, single);
  return end === text.length ? scanned[0] : undefined;
}

test('a number that it reads is rounded as Number and Math.fround round it', () => {
  const numbers = fc.stringMatching(/^-?\d{1,12}(\.\d{0,20})?(e[+-]?\d{1,2})?$/);
  const check = (text) => {
    expect(scan(text, false) ?? Number(text)).toBe(Number(text));
    expect(Math.fround(scan(text, true) ?? Number(text))).toBe(Math.fround(Number(text)));
  };
  fc.assert(fc.property(numbers, check), { numRuns: 5000 });
});

test('reads the digits of a double as a float, but not halfway between two floats', () => {
  expect(Math.fround(scan('-0.012345678918063641', true))).toBe(Math.fround(-0.012345678918063641));
  expect(scan('1.00000005960464477539062501', true)).toBeUndefined();
});

test.each(['', '-', '.', '1e', '1e+', 'NaN', '1e1000'])('leaves %j to the slow way', (text) => {
  expect(scan(text, true)).toBeUndefined();
});
