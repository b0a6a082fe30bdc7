import type { ColumnMetaData } from 'hyparquet';
import { isFloatArray } from '../../core/types.ts';
import type { Block } from './column-chunk.ts';

const BARE_ENCODINGS: ReadonlySet<string> = new Set(['PLAIN', 'RLE', 'BIT_PACKED']);

/**
 * A VECTOR chunk of bare floats without a NULL needs no page read to find a row: each page ends with its rows' floats.
 * The pages of such a chunk are returned with their `vectors`, and any others as they are.
 */
export function withFullVectors(pages: readonly Block[], metadata: ColumnMetaData): readonly Block[] {
  const { type } = pages[0]!.chunk.branch;
  const dimension = isFloatArray(type) ? type.dimension : undefined;
  const isFull =
    dimension !== undefined &&
    metadata.type === 'FLOAT' &&
    metadata.codec === 'UNCOMPRESSED' &&
    metadata.encodings.every((encoding) => BARE_ENCODINGS.has(encoding)) &&
    metadata.statistics?.null_count === 0n &&
    Number(metadata.num_values) === dimension * pages[0]!.chunk.rows.rowCount &&
    pages.every(({ rowCount, length }) => 4 * dimension * rowCount < length);
  if (!isFull) return pages;
  const mostRows = pages.reduce((most, { rowCount }) => Math.max(most, rowCount), 0);
  const offsets = new Int32Array(mostRows + 1).map((_, row) => row * dimension);
  return pages.map((block) => {
    const valuesOffset = block.offset + block.length - 4 * dimension * block.rowCount;
    return Object.assign(block, { vectors: { block, offsets, nulls: null, valuesOffset } });
  });
}
