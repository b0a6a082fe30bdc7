import { RAW_NEIGHBOURS } from '../../core/kernels/constants.ts';
import {
  DISKANN_PAGE_BYTES,
  encodeGraphCodebook,
  encodeGraphHeader,
  encodeLocators,
  encodeNeighbours,
  encodeRowIds,
  endOf,
  type GraphShape,
  graphHeader,
  type Locators,
  vectorBytes,
} from '../../lake-reader/formats/diskann.ts';
import type { OutputFile } from '../../lake-reader/storage/storage.ts';
import type { GraphOptions } from './kind-options.ts';
import { OrderedVectors } from './ordered-vectors.ts';
import { PieceWriter } from './piece-writer.ts';
import type { Quantizer } from './quantizer.ts';
import type { RowStore } from './row-store.ts';
import type { Vamana } from './vamana.ts';
import type { VectorReader } from './vector-reader.ts';
import type { Workbench } from './workbench.ts';

export type BuiltGraph = Readonly<{
  shape: GraphShape;
  settings: GraphOptions;
  graph: Vamana;
  /** For each place in the file: the graph's node, and its row number. The graph's nodes ascend by row. */
  order: Int32Array;
  rows: Int32Array;
  quantizer: Quantizer;
  /** By the graph's nodes. */
  codes: RowStore;
}>;

/** The encoded neighbours of the node at a place, which hold until the next call, and its locator's degree. */
type Lists = (place: number) => Readonly<{ bytes: Uint8Array; degree: number }>;

export async function writeGraphFile(
  output: OutputFile,
  { shape, settings, graph, order, rows, quantizer, codes }: BuiltGraph,
  reader: VectorReader,
  bench: Workbench,
): Promise<void> {
  const placeOf = new Int32Array(order.length);
  order.forEach((node, place) => {
    placeOf[node] = place;
  });
  const encoded = new Uint8Array(5 * shape.maxDegree);
  const lists: Lists = (place) => {
    const neighbours = graph.neighboursOf(order[place]!).map((node) => placeOf[node]!);
    const length = encodeNeighbours(neighbours.sort(), encoded);
    const isRaw = length > 0 && length === neighbours.byteLength;
    return { bytes: encoded.subarray(0, length), degree: neighbours.length | (isRaw ? RAW_NEIGHBOURS : 0) };
  };
  const locators = layOutPages(shape, lists);
  const rowIds = encodeRowIds(rows);
  const header = graphHeader(shape, rowIds.length, pageEnd(locators.offsets.at(-1)!));

  const writer = new PieceWriter(output, endOf(header.vectors));
  await writer.write(encodeGraphHeader(header, settings), ...encodeGraphCodebook(header, quantizer), rowIds);
  for (let first = 0; first < order.length; first += bench.windowRows) {
    const some = order.subarray(first, first + bench.windowRows);
    const piece = bench.bytesAt(bench.window, some.length * quantizer.codeBytes);
    codes.gather(some, piece);
    await writer.write(piece);
  }
  codes.clear();
  await writer.write(
    placeOf,
    ...encodeLocators(locators),
    new Uint8Array(header.pages.offset - endOf(header.locators)),
  );

  const vectors = new OrderedVectors(reader, bench, shape.elementBytes);
  const page = new Uint8Array(DISKANN_PAGE_BYTES);
  for (let place = 0; place < order.length; place++) {
    const offset = locators.offsets[place]!;
    page.set(lists(place).bytes, offset % DISKANN_PAGE_BYTES);
    if (shape.isInterleaved) {
      for await (const vector of vectors.between(rows, place, place + 1)) {
        page.set(vector, (offset % DISKANN_PAGE_BYTES) - vector.length);
      }
    }
    if (place + 1 < order.length && locators.offsets[place + 1]! < pageEnd(offset)) continue;
    await writer.write(page);
    page.fill(0);
  }
  if (!shape.isInterleaved) for await (const piece of vectors.between(rows, 0, rows.length)) await writer.write(piece);
  await writer.finish();
}

/** No node's record crosses from one page to the next. */
function layOutPages(shape: GraphShape, lists: Lists): Locators {
  const offsets = new Float64Array(shape.nodeCount);
  const degrees = new Uint16Array(shape.nodeCount);
  const before = shape.isInterleaved ? vectorBytes(shape) : 0;
  for (let place = 0, start = 0; place < shape.nodeCount; place++) {
    const { bytes, degree } = lists(place);
    // Even an empty list must start inside its page.
    if (start + before + Math.max(bytes.length, 1) > pageEnd(start)) start = pageEnd(start);
    offsets[place] = start + before;
    degrees[place] = degree;
    start += before + bytes.length;
  }
  return { offsets, degrees };
}

function pageEnd(offset: number): number {
  return (Math.floor(offset / DISKANN_PAGE_BYTES) + 1) * DISKANN_PAGE_BYTES;
}
