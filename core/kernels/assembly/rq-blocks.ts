import { FILE_BLOCK_ROWS, PACK_SPARE_BYTES } from '../constants';
import { encodedRowBytes } from './rq-encode';
import { factorFields } from './rq-list';
import { transposeBytes } from './transpose';

/** Transposes 16 bytes of each of 16 rows into a tile. Rows past the last repeat it. */
function gatherTile(rows: usize, last: usize, rowBytes: usize, tile: usize): void {
  for (let at: usize = 0; at < 256; at += 16, rows += rowBytes) v128.store(tile + at, v128.load(min(rows, last)));
  transposeBytes(tile);
}

function storeCodeBlock(rows: usize, count: usize, rowBytes: usize, codeBytes: usize, out: usize, spare: usize): void {
  const last = rows + (count - 1) * rowBytes;
  const upper = spare + PACK_SPARE_BYTES;
  for (let first: usize = 0; first < codeBytes; first += 16) {
    gatherTile(rows + first, last + first, rowBytes, spare);
    gatherTile(rows + first + 16 * rowBytes, last + first, rowBytes, upper);
    // In a short block each store runs into the place of the next, which then overwrites the surplus.
    for (let byte: usize = 0; byte < min<usize>(16, codeBytes - first); byte++, out += count) {
      v128.store(out, v128.load(spare + byte * 16));
      v128.store(out, v128.load(upper + byte * 16), 16);
    }
  }
}

/**
 * Lays encoded rows out as the file's code blocks and factor blocks. It may overwrite 32 bytes after the codes, and
 * `spare` holds twice PACK_SPARE_BYTES.
 */
export function storeRqBlocks(
  rows: usize,
  count: usize,
  padded: usize,
  bits: usize,
  codes: usize,
  factors: usize,
  spare: usize,
): void {
  const rowBytes = encodedRowBytes(padded, bits);
  const codeBytes = (bits * padded) / 8;
  for (let first: usize = 0; first < count; first += FILE_BLOCK_ROWS) {
    const blockRows = min<usize>(FILE_BLOCK_ROWS, count - first);
    storeCodeBlock(rows + first * rowBytes, blockRows, rowBytes, codeBytes, codes + first * codeBytes, spare);
  }
  for (let first: usize = 0; first < count; first += FILE_BLOCK_ROWS) {
    const end = min<usize>(first + FILE_BLOCK_ROWS, count);
    for (let field: usize = 0; field < factorFields(bits); field++) {
      for (let row = first; row < end; row++, factors += 4) {
        store<u32>(factors, load<u32>(rows + row * rowBytes + codeBytes + field * 4));
      }
    }
  }
}
