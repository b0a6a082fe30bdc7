const POWERS_OF_TEN = Float64Array.from({ length: 64 }, (_, exponent) => Number(`1e${exponent}`));
const EXACT_POWERS = 22;
const MOST_DIGITS = 30;
/** Well above the error of `MOST_DIGITS` rounded steps, and well below the gap between two floats. */
const SLACK = 2 ** -45;

/** The value of the last number scanned. A typed array, since returning it would allocate. */
export const scanned = new Float64Array(1);

export function isDigit(byte: number): boolean {
  return (byte - 48) >>> 0 <= 9;
}

/**
 * Reads a plain decimal number at `start` into `scanned`, and returns where it ends. It gives -1 for anything else,
 * and for the few numbers that it cannot round as Number does; with `single`, as Math.fround then does.
 */
export function scanNumber(bytes: Uint8Array, start: number, end: number, single: boolean): number {
  // Half of all elements are negative at random, so the sign takes no branch.
  const negative = +(bytes[start] === 45);
  const first = start + negative;
  let at = first;
  let mantissa = 0;
  for (; at < end && isDigit(bytes[at]!); at++) mantissa = mantissa * 10 + (bytes[at]! - 48);
  let digits = at - first;
  let exponent = 0;
  if (at < end && bytes[at] === 46) {
    const point = ++at;
    for (; at < end && isDigit(bytes[at]!); at++) mantissa = mantissa * 10 + (bytes[at]! - 48);
    exponent = point - at;
    digits -= exponent;
  }
  if (digits === 0 || digits > MOST_DIGITS) return -1;
  if (at < end && (bytes[at]! | 32) === 101) {
    const sign = bytes[++at] === 45 ? -1 : 1;
    if (sign < 0 || bytes[at] === 43) at++;
    const powerStart = at;
    let power = 0;
    for (; at < end && at < powerStart + 3 && isDigit(bytes[at]!); at++) power = power * 10 + bytes[at]! - 48;
    if (at === powerStart) return -1;
    exponent += sign * power;
  }
  const scale = Math.abs(exponent);
  if (scale >= POWERS_OF_TEN.length) return -1;
  const value = exponent < 0 ? mantissa / POWERS_OF_TEN[scale]! : mantissa * POWERS_OF_TEN[scale]!;
  const isExact = mantissa <= Number.MAX_SAFE_INTEGER && scale <= EXACT_POWERS;
  if (!isExact && !(single && Math.fround(value * (1 - SLACK)) === Math.fround(value * (1 + SLACK)))) return -1;
  if (single && value > 3e38) return -1;
  scanned[0] = value * (1 - 2 * negative);
  return at;
}
