import { type Column, fixedColumn, listColumn } from '../../core/columns/column.ts';
import { mapConcurrently } from '../../core/concurrency.ts';
import { decoding } from '../../core/errors.ts';
import { freshBuffer } from '../../core/fresh-buffers.ts';
import { freeBuffers } from '../../core/spare-buffers.ts';
import { FLOAT } from '../../core/types.ts';
import { addSpan, filesAtOnce, noSpans } from '../storage/storage.ts';
import { type Block, requireWithinFile } from './column-chunk.ts';
import { splitPages } from './page.ts';
import type { VectorPage } from './vector-page.ts';

/** Bytes `offset` to `offset + length` of the file, which lie in `block`, and where they go. */
type Part = Readonly<{ block: Block; offset: number; place: number; length: number }>;

/** The pages that have passed their checksum. */
const checked = new WeakSet<Block>();

/**
 * Rows `start` to `end`, which lie in these pages, read straight into one buffer. No page is kept: the system's cache
 * gives a run of rows as fast as ours could, and a scan would only push out the pages that cost time to decode.
 */
export async function readVectorRange(pages: readonly VectorPage[], start: number, end: number): Promise<Column> {
  const { file, branch } = pages[0]!.block.chunk;
  const offsets = new Int32Array(end - start + 1);
  const nulls = pages.some((page) => page.nulls) ? new Uint8Array(end - start) : null;
  const parts = pages.map((page): Part => {
    const { block, valuesOffset } = page;
    const [from, to] = [Math.max(start - block.firstRow, 0), Math.min(end - block.firstRow, block.rowCount)];
    const first = block.firstRow + from - start;
    const shift = offsets[first]! - page.offsets[from]!;
    for (let row = from + 1; row <= to; row++) offsets[first + row - from] = page.offsets[row]! + shift;
    if (page.nulls) nulls!.set(page.nulls.subarray(from, to), first);
    requireWithinFile(file, block.offset, block.length);
    const length = 4 * (page.offsets[to]! - page.offsets[from]!);
    return { block, offset: valuesOffset + 4 * page.offsets[from]!, place: 4 * offsets[first]!, length };
  });
  const target = new Uint8Array(freshBuffer(4 * offsets[end - start]!));
  const spans = noSpans();
  const unchecked: Part[] = [];
  for (const part of parts) {
    if (checked.has(part.block)) addSpan(spans, part.offset, part.place, part.length);
    else unchecked.push(part);
  }
  await Promise.all([
    file.storage.readSpans(file.path, spans, target),
    mapConcurrently(unchecked, filesAtOnce(file.storage, file.path), (part) => readChecked(part, target)),
  ]);
  return listColumn(branch.type, offsets, fixedColumn(FLOAT, new Float32Array(target.buffer)), nulls);
}

async function readChecked({ block, offset, place, length }: Part, target: Uint8Array): Promise<void> {
  const { storage, path } = block.chunk.file;
  const bytes = new Uint8Array(freshBuffer(block.length));
  await storage.readInto(path, block.offset, bytes);
  decoding(path, () => {
    const { header } = splitPages(bytes)[0]!;
    const stored = (header.data_page_header ?? header.data_page_header_v2)?.num_values;
    if (block.vectors && stored !== block.vectors.offsets[block.rowCount])
      throw new Error(`a page does not hold the ${block.rowCount} vectors that its index says`);
  });
  checked.add(block);
  target.set(bytes.subarray(offset - block.offset, offset - block.offset + length), place);
  freeBuffers([bytes.buffer]);
}
