import { expect, test } from 'vitest';
import { unpack } from './fastlanes.ts';
import { ROW_ENCODINGS } from './row-encodings.ts';
import type { ArrayNode } from './segment.ts';
import type { Width } from './values.ts';

/** FastLanes' layout, a bit at a time. */
function pack(values: readonly number[], width: number, bits: number): Uint8Array {
  const laneBits = 8 * width;
  const packed = new Uint8Array(128 * bits);
  for (let lane = 0; lane < 1024 / laneBits; lane++) {
    for (let bit = 0; bit < laneBits * bits; bit++) {
      const step = Math.floor(bit / bits);
      const value = values[[0, 4, 2, 6, 1, 5, 3, 7][step >> 3]! * 16 + (step % 8) * 128 + lane]!;
      const place = Math.floor(bit / laneBits) * 1024 + lane * laneBits + (bit % laneBits);
      packed[place >> 3]! |= (Math.floor(value / 2 ** (bit % bits)) % 2) << (place % 8);
    }
  }
  return packed;
}

test.each<Width>([1, 2, 4, 8])('values of %i bytes are unpacked from every number of bits', (width) => {
  for (let bits = 0; bits <= Math.min(8 * width, 40); bits++) {
    const values = Array.from({ length: 1024 }, (_, at) => (at * 2_654_435_761) % 2 ** bits);
    const unpacked = [...unpack(pack(values, width, bits), width, bits, 0, 1024)];
    expect(width === 4 ? unpacked.map((value) => value >>> 0) : unpacked).toEqual(values);
  }
});

// Vortex's own writer joins the chunks of an array before it compresses them, so no file holds one.
test('a range of a chunked array joins parts of its chunks', async () => {
  const chunks = [Uint8Array.of(1, 2, 3), Uint8Array.of(), Uint8Array.of(4, 5)];
  const node = {
    type: { width: 1 },
    childCount: 4,
    held: async () => ({ items: Float64Array.of(0, 3, 3, 5), nulls: null }),
    child: async (position: number) => async (start: number, end: number) => ({
      items: chunks[position - 1]!.slice(start, end),
      nulls: position === 3 ? Uint8Array.of(1, 0).slice(start, end) : null,
    }),
  };
  const read = await ROW_ENCODINGS['vortex.chunked']!(node as unknown as ArrayNode);
  expect(await read(1, 5)).toEqual({ items: Uint8Array.of(2, 3, 4, 5), nulls: Uint8Array.of(0, 0, 1, 0) });
});
