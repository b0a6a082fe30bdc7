import { crc32 } from 'node:zlib';
import type { ColumnMetaData, OffsetIndex } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import type { Column } from '../../core/columns/column.ts';
import { concatColumns } from '../../core/columns/select.ts';
import { isFloatArray } from '../../core/types.ts';
import { bufferOf } from '../../lake-reader/formats/bytes.ts';
import { type Leaf, leafOf, type Shape } from '../../lake-reader/parquet/shape.ts';
import { VECTOR_PAGE_ROWS } from '../../lake-reader/parquet/vector-page.ts';
import type { OutputFile } from '../../lake-reader/storage/storage.ts';
import { boundsOf, mergeSummaries, type Summary } from './bounds.ts';
import { encodeWithDictionary, type PlainValues } from './dictionary.ts';
import { encodePlain } from './plain.ts';
import { bytesBetween, endWithin } from './row-sizes.ts';
import type { ChunkSettings, Codec } from './settings.ts';
import { shred } from './shred.ts';

/** What the footer says of one leaf column in one row group. */
export type WrittenChunk = Readonly<{
  leaf: Leaf;
  /** Without statistics. */
  metadata: ColumnMetaData;
  summary: Summary;
  pages: readonly Readonly<{ location: OffsetIndex['page_locations'][number]; summary: Summary }>[];
}>;

type ValueEncoding = 'PLAIN' | 'PLAIN_DICTIONARY';

type Page = Readonly<{
  rowCount: number;
  entryCount: number;
  levels: readonly Uint8Array[];
  values: PlainValues;
  summary: Summary;
}>;

/** Nobody prunes by the elements of a list, and Parquet leaves the order of INT96 undefined. */
export function hasBounds(leaf: Leaf): boolean {
  return leaf.maxRepetition === 0 && leaf.element.type !== 'INT96';
}

/** Appends the pages of one branch. `parts` are its rows in this row group. */
export async function writeChunk(
  output: OutputFile,
  branch: Shape,
  parts: readonly Column[],
  settings: ChunkSettings,
): Promise<WrittenChunk> {
  const leaf = leafOf(branch);
  const type = leaf.element.type!;
  const pages = joinSmallParts(parts, settings.pageBytes).flatMap((part) => cutPages(branch, part, settings));
  const dictionary =
    settings.dictionary && type !== 'BOOLEAN'
      ? encodeWithDictionary(
          pages.map((page) => page.values),
          type === 'BYTE_ARRAY',
        )
      : null;
  const encoding: ValueEncoding = dictionary ? 'PLAIN_DICTIONARY' : 'PLAIN';
  const start = output.size;
  let savedBytes = 0;
  if (dictionary) {
    const { bytes, count } = dictionary.entries;
    const header = { type: 'DICTIONARY_PAGE', dictionary_page_header: { num_values: count, encoding } } as const;
    savedBytes += await writePage(output, header, [bytes], settings.codec);
  }
  const written: WrittenChunk['pages'][number][] = [];
  let firstRow = 0;
  for (const [at, { rowCount, entryCount, levels, values, summary }] of pages.entries()) {
    const offset = output.size;
    const body = [withLengths(levels), dictionary?.pages[at] ?? values.bytes];
    savedBytes += await writePage(output, dataPageHeader(entryCount, encoding), body, settings.codec);
    const location = {
      offset: BigInt(offset),
      compressed_page_size: output.size - offset,
      first_row_index: BigInt(firstRow),
    };
    written.push({ location, summary });
    firstRow += rowCount;
  }
  const metadata: ColumnMetaData = {
    type,
    path_in_schema: [...leaf.path],
    codec: settings.codec.name,
    encodings: [encoding, 'RLE'],
    encoding_stats: [
      ...(dictionary ? [{ page_type: 'DICTIONARY_PAGE', encoding, count: 1 } as const] : []),
      { page_type: 'DATA_PAGE', encoding, count: pages.length },
    ],
    num_values: BigInt(pages.reduce((sum, page) => sum + page.entryCount, 0)),
    total_compressed_size: BigInt(output.size - start),
    total_uncompressed_size: BigInt(output.size - start + savedBytes),
    data_page_offset: written[0]!.location.offset,
    ...(dictionary && { dictionary_page_offset: BigInt(start) }),
  };
  return { leaf, metadata, summary: mergeSummaries(pages.map((page) => page.summary)), pages: written };
}

/** A page lies within one part, so small neighbours are joined. The others stay where they are, uncopied. */
function joinSmallParts(parts: readonly Column[], pageBytes: number): Column[] {
  const groups: Column[][] = [];
  let room = 0;
  for (const part of parts) {
    const bytes = bytesBetween([part], 0, part.length);
    if (bytes > room) {
      groups.push([]);
      room = pageBytes;
    }
    groups.at(-1)!.push(part);
    room -= bytes;
  }
  return groups.map((group) => (group.length === 1 ? group[0]! : concatColumns(group)));
}

function cutPages(branch: Shape, column: Column, { pageBytes, pageRows }: ChunkSettings): Page[] {
  const leaf = leafOf(branch);
  const maxRows = isFloatArray(branch.type) ? Math.min(pageRows, VECTOR_PAGE_ROWS) : pageRows;
  const pages: Page[] = [];
  for (let start = 0, end = 0; start < column.length; start = end) {
    end = Math.min(endWithin([column], start, pageBytes), start + maxRows);
    const { entryCount, levels, values } = shred(branch, column, start, end);
    pages.push({
      rowCount: end - start,
      entryCount,
      levels,
      values: { bytes: encodePlain(values, leaf.element), count: values.length },
      summary: { bounds: hasBounds(leaf) ? boundsOf(values) : null, nullCount: entryCount - values.length },
    });
  }
  return pages;
}

function withLengths(levels: readonly Uint8Array[]): Uint8Array {
  return Buffer.concat(levels.flatMap((runs) => [bufferOf(Uint32Array.of(runs.length)), runs]));
}

type UnsizedHeader = Omit<Parameters<typeof writePageHeader>[1], 'uncompressed_page_size' | 'compressed_page_size'>;

function dataPageHeader(entryCount: number, encoding: ValueEncoding): UnsizedHeader {
  return {
    type: 'DATA_PAGE',
    data_page_header: {
      num_values: entryCount,
      encoding,
      definition_level_encoding: 'RLE',
      repetition_level_encoding: 'RLE',
    },
  };
}

/** Returns the bytes that compression saved. */
async function writePage(
  output: OutputFile,
  header: UnsizedHeader,
  body: readonly Uint8Array[],
  { compress }: Codec,
): Promise<number> {
  // Node's crc32 forgets its running value when given an empty buffer that has no memory.
  const stored = compress ? [compress(Buffer.concat(body))] : body.filter((part) => part.length > 0);
  const [plainBytes, storedBytes] = [totalLength(body), totalLength(stored)];
  const head = new ByteWriter(64);
  writePageHeader(head, {
    ...header,
    uncompressed_page_size: plainBytes,
    compressed_page_size: storedBytes,
    crc: stored.reduce((crc, part) => crc32(part, crc), 0) | 0,
  });
  await output.write(head.getBytes(), ...stored);
  return plainBytes - storedBytes;
}

function totalLength(parts: readonly Uint8Array[]): number {
  return parts.reduce((sum, part) => sum + part.length, 0);
}
