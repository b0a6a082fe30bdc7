import { isInteger, parse } from 'lossless-json';

/** Like JSON.parse, but an integer that a number cannot hold becomes a bigint. */
export function parseJson(text: string): unknown {
  const parsed: unknown = JSON.parse(text);
  return holdsHugeNumber(parsed) ? parse(text, null, exactNumber) : parsed;
}

/** Without recursion, since JSON.parse takes any depth. */
function holdsHugeNumber(parsed: unknown): boolean {
  for (const open: unknown[][] = [[parsed]]; open.length > 0; ) {
    const items = open.pop()!;
    for (let at = 0; at < items.length; at++) {
      const item = items[at];
      if (typeof item === 'number' && Math.abs(item) > Number.MAX_SAFE_INTEGER) return true;
      if (typeof item === 'object' && item !== null) open.push(Array.isArray(item) ? item : Object.values(item));
    }
  }
  return false;
}

function exactNumber(digits: string): number | bigint {
  const number = Number(digits);
  return Number.isSafeInteger(number) || !isInteger(digits) ? number : BigInt(digits);
}
