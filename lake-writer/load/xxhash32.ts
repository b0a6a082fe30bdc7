import { viewOf } from '../../lake-reader/formats/bytes.ts';

const [PRIME_1, PRIME_2, PRIME_3, PRIME_4, PRIME_5] = [0x9e3779b1, 0x85ebca77, 0xc2b2ae3d, 0x27d4eb2f, 0x165667b1];

const rotated = (word: number, bits: number): number => (word << bits) | (word >>> (32 - bits));
const mixed = (lane: number, word: number): number => Math.imul(rotated(lane + Math.imul(word, PRIME_2), 13), PRIME_1);

/** XXH32 with the seed 0. The one in lz4js makes an array for every 16 bytes, which is too slow for a load. */
export function xxhash32(bytes: Uint8Array): number {
  const view = viewOf(bytes);
  let [a, b, c, d] = [(PRIME_1 + PRIME_2) | 0, PRIME_2 | 0, 0, -PRIME_1 | 0];
  let at = 0;
  for (; at + 16 <= bytes.length; at += 16) {
    a = mixed(a, view.getInt32(at, true));
    b = mixed(b, view.getInt32(at + 4, true));
    c = mixed(c, view.getInt32(at + 8, true));
    d = mixed(d, view.getInt32(at + 12, true));
  }
  let hash = bytes.length + (at > 0 ? rotated(a, 1) + rotated(b, 7) + rotated(c, 12) + rotated(d, 18) : PRIME_5);
  for (; at + 4 <= bytes.length; at += 4)
    hash = Math.imul(rotated(hash + Math.imul(view.getInt32(at, true), PRIME_3), 17), PRIME_4);
  for (; at < bytes.length; at++) hash = Math.imul(rotated(hash + Math.imul(bytes[at]!, PRIME_5), 11), PRIME_1);
  hash = Math.imul(hash ^ (hash >>> 15), PRIME_2);
  hash = Math.imul(hash ^ (hash >>> 13), PRIME_3);
  return (hash ^ (hash >>> 16)) >>> 0;
}
