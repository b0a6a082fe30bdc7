import { isInteger, parse } from 'lossless-json';

/** Only a whole number of 16 digits or more can be past 2^53. */
const LONG_INTEGER = /(?<![\d.])\d{16,}(?![\d.eE])/;

/** Like JSON.parse, but an integer that a number cannot hold becomes a bigint. */
export function parseJson(text: string): unknown {
  return LONG_INTEGER.test(text) ? parse(text, null, exactNumber) : JSON.parse(text);
}

function exactNumber(digits: string): number | bigint {
  const number = Number(digits);
  return Number.isSafeInteger(number) || !isInteger(digits) ? number : BigInt(digits);
}
