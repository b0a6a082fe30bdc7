import type { BinaryRowWriter } from '../../lake-reader/formats/binary-row.ts';

const SEED = 42;

/** Java's hash code of the row just written: 32-bit MurmurHash3, signed. A row is whole words, so there is no tail. */
export function hashRow({ words, length }: BinaryRowWriter): number {
  let hash = SEED;
  for (let at = 0; at < length; at++) {
    const word = Math.imul(words[at]!, 0xcc9e2d51);
    hash ^= Math.imul((word << 15) | (word >>> 17), 0x1b873593);
    hash = (Math.imul((hash << 13) | (hash >>> 19), 5) + 0xe6546b64) | 0;
  }
  hash ^= 4 * length;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}
