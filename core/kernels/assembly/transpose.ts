const TILE_BYTES: usize = 256;

/** Pairs each of a tile's first eight registers with the one eight later, byte by byte. */
function interleave(from: usize, to: usize): void {
  for (let at: usize = 0; at < TILE_BYTES / 2; at += 16) {
    const a = v128.load(from + at);
    const b = v128.load(from + at, TILE_BYTES / 2);
    v128.store(to + 2 * at, i8x16.shuffle(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
    v128.store(to + 2 * at, i8x16.shuffle(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31), 16);
  }
}

/** Transposes 16 x 16 bytes in place. It overwrites a second tile that follows the first. */
export function transposeBytes(tile: usize): void {
  for (let round = 0; round < 2; round++) {
    interleave(tile, tile + TILE_BYTES);
    interleave(tile + TILE_BYTES, tile);
  }
}

/** Exchanges the bits in `mask` with those `gap` above them. */
function swapBits(bits: v128, mask: u64, gap: i32): v128 {
  const changes = v128.and(v128.xor(bits, i64x2.shr_u(bits, gap)), i64x2.splat(mask));
  return v128.xor(bits, v128.xor(changes, i64x2.shl(changes, gap)));
}

/** Bit j of byte s becomes bit s of 16-bit lane j. */
export function transposeBits(bytes: v128): v128 {
  const twos = inline.always(swapBits(bytes, 0x00aa00aa00aa00aa, 7));
  const fours = inline.always(swapBits(twos, 0x0000cccc0000cccc, 14));
  const eights = inline.always(swapBits(fours, 0x00000000f0f0f0f0, 28));
  return i8x16.shuffle(eights, eights, 0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
}

/** Transposes `rows` x `columns` bytes. It reads up to 15 bytes past them, and `spare` holds two tiles. */
export function transposeCodes(from: usize, rows: usize, columns: usize, to: usize, spare: usize): void {
  for (let top: usize = 0; top < rows; top += 16) {
    const height = min<usize>(16, rows - top);
    for (let left: usize = 0; left < columns; left += 16) {
      for (let row: usize = 0; row < height; row++) {
        v128.store(spare + row * 16, v128.load(from + (top + row) * columns + left));
      }
      transposeBytes(spare);
      for (let column: usize = 0; column < min<usize>(16, columns - left); column++) {
        const target = to + (left + column) * rows + top;
        if (height === 16) v128.store(target, v128.load(spare + column * 16));
        else for (let row: usize = 0; row < height; row++) store<u8>(target + row, load<u8>(spare + column * 16 + row));
      }
    }
  }
}
