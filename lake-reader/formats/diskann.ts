import type { IndexMetric } from '../../core/distance.ts';
import { LOCATOR_BLOCK_NODES, RAW_NEIGHBOURS } from '../../core/kernels/constants.ts';
import { bufferOf, viewOf } from './bytes.ts';
import {
  DISKANN_MAGIC,
  expectField,
  expectZeros,
  finiteFloats,
  IVF_METRICS,
  IVF_VERSION,
  writeVarint,
} from './ivf-file.ts';
import { type Codebook, pqCodeBytes } from './ivf-pq-codebook.ts';

// DiskANN v1: a graph of the vectors, whose nodes are numbered breadth first. All numbers are little-endian.
//
//   header       256 bytes, in a page of its own
//   codebook     32 bytes, the chunks' starts as u32, and the words
//   row ids      32 bytes, and each node's id less the lowest, in as few bits as they take
//   codes        of each node
//   row order    the nodes as u32, by their ids
//   locators     a u64 offset into the pages for each 16 nodes; a u16 offset from that for each node; its u16 degree
//   pages        each node's ascending neighbours, as LEB128 gaps or, if those are no shorter, as u32
//   vectors      of each node, as f16 or f32. In an interleaved file each lies before its neighbours instead
//
// Decoders throw plain errors, which `decoding` reports as damage to the file.

export const DISKANN_HEADER_BYTES = 256;
export const DISKANN_PAGE_BYTES = 4096;
export const DISKANN_LIMITS = { dimension: 1024, degree: 1023 } as const;

const SECTIONS = ['codebook', 'rowIds', 'codes', 'rowOrder', 'locators', 'pages', 'vectors'] as const;
const FIELDS = {
  flags: 12,
  dimension: 16,
  metric: 20,
  nodeCount: 24,
  entry: 32,
  maxDegree: 36,
  listSize: 40,
  alpha: 44,
  seed: 48,
  chunks: 56,
  bits: 60,
  encoding: 76,
  sections: 96,
  reserved: 208,
} as const;
const FLAGS = { compact: 0b011111, interleaved: 0b111101 } as const;
const CODEBOOK_MAGIC = 0x31515044; // DPQ1
const SECTION_HEADER_BYTES = 32;
const ROW_ID_FIELDS = { encoding: 0, width: 4, count: 8, base: 16 } as const;
const PACKED_IDS = 1;

export type GraphShape = Readonly<{
  dimension: number;
  metric: IndexMetric;
  nodeCount: number;
  entry: number;
  maxDegree: number;
  chunks: number;
  bits: 4 | 8;
  elementBytes: 2 | 4;
  isInterleaved: boolean;
}>;

export type Extent = Readonly<{ offset: number; length: number }>;
export type GraphHeader = GraphShape & Readonly<Record<(typeof SECTIONS)[number], Extent>>;

export function vectorBytes({ dimension, elementBytes }: Pick<GraphShape, 'dimension' | 'elementBytes'>): number {
  return dimension * elementBytes;
}

export function endOf({ offset, length }: Extent): number {
  return offset + length;
}

/** Only the lengths of the row ids and the pages depend on the content. */
export function graphHeader(shape: GraphShape, rowIdBytes: number, pageBytes: number): GraphHeader {
  const { dimension, nodeCount, chunks, bits } = shape;
  const after = (extent: Extent, length: number): Extent => ({ offset: endOf(extent), length });
  const codebookBytes = SECTION_HEADER_BYTES + 4 * (chunks + 1 + dimension * 2 ** bits);
  const codebook = { offset: DISKANN_PAGE_BYTES, length: codebookBytes };
  const rowIds = after(codebook, rowIdBytes);
  const codes = after(rowIds, nodeCount * pqCodeBytes(shape));
  const rowOrder = after(codes, 4 * nodeCount);
  const locators = after(rowOrder, 8 * Math.ceil(nodeCount / LOCATOR_BLOCK_NODES) + 4 * nodeCount);
  const pages = { offset: Math.ceil(endOf(locators) / DISKANN_PAGE_BYTES) * DISKANN_PAGE_BYTES, length: pageBytes };
  const vectors = after(pages, shape.isInterleaved ? 0 : nodeCount * vectorBytes(shape));
  return { ...shape, codebook, rowIds, codes, rowOrder, locators, pages, vectors };
}

/** The fields that follow from the others or never vary: each one's name, offset, size and value. */
function impliedFields(header: GraphHeader): [name: string, at: number, bytes: 4 | 8, value: number][] {
  return [
    ['magic', 0, 4, DISKANN_MAGIC],
    ['version', 4, 4, IVF_VERSION],
    ['header size', 8, 4, DISKANN_HEADER_BYTES],
    ['flag word', FIELDS.flags, 4, header.isInterleaved ? FLAGS.interleaved : FLAGS.compact],
    ['code width', FIELDS.bits, 4, header.bits],
    ['page size', 64, 4, DISKANN_PAGE_BYTES],
    ['locator size', 68, 4, 4],
    ['locator encoding', 72, 4, 3],
    ['vector encoding', FIELDS.encoding, 4, 4 / header.elementBytes],
    ['vector size', 80, 4, vectorBytes(header)],
    ['section count', 84, 4, SECTIONS.length],
    ['length', 88, 8, endOf(header.vectors)],
    ...SECTIONS.flatMap((name, at): [string, number, 8, number][] => [
      [`offset of ${name}`, FIELDS.sections + 16 * at, 8, header[name].offset],
      [`length of ${name}`, FIELDS.sections + 16 * at + 8, 8, header[name].length],
    ]),
  ];
}

export function decodeGraphHeader(view: DataView, fileSize: number): GraphHeader {
  const u32 = (at: number): number => view.getUint32(at, true);
  const u64 = (at: number): number => Number(view.getBigUint64(at, true));
  const lengthOf = (name: (typeof SECTIONS)[number]): number => u64(FIELDS.sections + 16 * SECTIONS.indexOf(name) + 8);
  const dimension = expectField('dimension', u32(FIELDS.dimension), 1, DISKANN_LIMITS.dimension);
  const nodeCount = expectField('vector count', u64(FIELDS.nodeCount), 1, 2 ** 31 - 1);
  const shape = {
    dimension,
    metric: IVF_METRICS[expectField('metric', u32(FIELDS.metric), 0, IVF_METRICS.length - 1)]!,
    nodeCount,
    entry: expectField('entry node', u32(FIELDS.entry), 0, nodeCount - 1),
    maxDegree: expectField('degree', u32(FIELDS.maxDegree), 1, DISKANN_LIMITS.degree),
    chunks: expectField('chunk count', u32(FIELDS.chunks), 1, dimension),
    bits: u32(FIELDS.bits) === 4 ? 4 : 8,
    elementBytes: u32(FIELDS.encoding) === 2 ? 2 : 4,
    isInterleaved: u32(FIELDS.flags) === FLAGS.interleaved,
  } as const;
  const pageCount = Math.max(Math.ceil(lengthOf('pages') / DISKANN_PAGE_BYTES), 1);
  const header = graphHeader(shape, lengthOf('rowIds'), pageCount * DISKANN_PAGE_BYTES);
  for (const [name, at, bytes, value] of impliedFields(header))
    expectField(name, bytes === 4 ? u32(at) : u64(at), value);
  expectZeros(view, FIELDS.reserved);
  expectField('length', endOf(header.vectors), fileSize);
  return header;
}

/** The first page of a file. */
export function encodeGraphHeader(
  header: GraphHeader,
  build: Readonly<{ listSize: number; alpha: number; seed: number }>,
): Uint8Array {
  const view = new DataView(new ArrayBuffer(DISKANN_PAGE_BYTES));
  for (const [, at, bytes, value] of impliedFields(header)) {
    if (bytes === 4) view.setUint32(at, value, true);
    else view.setBigUint64(at, BigInt(value), true);
  }
  for (const name of ['dimension', 'nodeCount', 'entry', 'maxDegree', 'chunks'] as const) {
    view.setUint32(FIELDS[name], header[name], true);
  }
  view.setUint32(FIELDS.metric, IVF_METRICS.indexOf(header.metric), true);
  view.setUint32(FIELDS.listSize, build.listSize, true);
  view.setFloat32(FIELDS.alpha, build.alpha, true);
  view.setBigUint64(FIELDS.seed, BigInt(build.seed), true);
  return new Uint8Array(view.buffer);
}

function codebookFields({ dimension, chunks, bits }: GraphShape): Int32Array {
  return Int32Array.of(CODEBOOK_MAGIC, 1, dimension, chunks, bits, 2 ** bits, chunks + 1, 0);
}

/** `bytes` must start at a multiple of four. */
export function decodeGraphCodebook(header: GraphShape, bytes: Uint8Array): Codebook {
  const { dimension, chunks, bits } = header;
  const view = viewOf(bytes);
  codebookFields(header).forEach((value, at) => {
    expectField("codebook's header field", view.getInt32(4 * at, true), value);
  });
  const starts = new Int32Array(chunks + 1).map((_, chunk) => view.getInt32(SECTION_HEADER_BYTES + 4 * chunk, true));
  expectField('first chunk', starts[0]!, 0);
  for (let chunk = 1; chunk <= chunks; chunk++) {
    expectField(
      'chunk boundary',
      starts[chunk]!,
      chunk === chunks ? dimension : starts[chunk - 1]! + 1,
      dimension - chunks + chunk,
    );
  }
  const words = finiteFloats('codebook', bytes, SECTION_HEADER_BYTES + starts.byteLength, dimension * 2 ** bits);
  return { bits, starts, words };
}

export function encodeGraphCodebook(header: GraphShape, { starts, words }: Omit<Codebook, 'bits'>): ArrayBufferView[] {
  return [codebookFields(header), starts, words];
}

/** Fills `rows` with each node's id. Ids that span 64 bits have another encoding, but no row numbers do. */
export function decodeRowIds(bytes: Uint8Array, idLimit: number, rows: Int32Array): void {
  const view = viewOf(bytes);
  expectField('row id encoding', view.getUint32(ROW_ID_FIELDS.encoding, true), PACKED_IDS);
  expectField('row id count', Number(view.getBigUint64(ROW_ID_FIELDS.count, true)), rows.length);
  const width = expectField('row id width', view.getUint32(ROW_ID_FIELDS.width, true), 0, 31);
  expectField('length of row ids', bytes.length, SECTION_HEADER_BYTES + Math.ceil((rows.length * width) / 8));
  const base = Number(view.getBigInt64(ROW_ID_FIELDS.base, true));
  const isTaken = new Uint8Array(Math.ceil(idLimit / 8));
  const span = 2 ** width;
  // The bits that are read but not yet used, and two to the power of their number.
  let held = 0;
  let weight = 1;
  for (let node = 0, at = SECTION_HEADER_BYTES; node < rows.length; node++) {
    for (; weight < span; weight *= 256) held += bytes[at++]! * weight;
    const rest = Math.floor(held / span);
    const row = expectField('row id', base + held - rest * span, 0, idLimit - 1);
    if (isTaken[row >>> 3]! & (1 << (row & 7))) throw new Error(`it holds row ${row} twice`);
    isTaken[row >>> 3]! |= 1 << (row & 7);
    rows[node] = row;
    held = rest;
    weight /= span;
  }
}

export function encodeRowIds(rows: Int32Array): Uint8Array {
  const base = rows.reduce((least, row) => Math.min(least, row));
  const width = 32 - Math.clz32(rows.reduce((most, row) => Math.max(most, row)) - base);
  const bytes = new Uint8Array(SECTION_HEADER_BYTES + Math.ceil((rows.length * width) / 8));
  const view = viewOf(bytes);
  view.setUint32(ROW_ID_FIELDS.encoding, PACKED_IDS, true);
  view.setUint32(ROW_ID_FIELDS.width, width, true);
  view.setBigUint64(ROW_ID_FIELDS.count, BigInt(rows.length), true);
  view.setBigInt64(ROW_ID_FIELDS.base, BigInt(base), true);
  rows.forEach((row, node) => {
    let at = SECTION_HEADER_BYTES + Math.floor((node * width) / 8);
    for (let rest = (row - base) * 2 ** ((node * width) % 8); rest > 0; rest = Math.floor(rest / 256)) {
      bytes[at++]! |= rest % 256;
    }
  });
  return bytes;
}

/** For each node: where its neighbours lie in the pages, and its degree, with RAW_NEIGHBOURS if they are u32. */
export type Locators = Readonly<{ offsets: Float64Array; degrees: Uint16Array }>;

/** Each node's locator, checked so that its vector and any neighbours as u32 lie within one page. */
export function visitLocators(
  header: GraphHeader,
  bytes: Uint8Array,
  visit: (node: number, offset: number, degree: number) => void,
): void {
  const { nodeCount, maxDegree, pages } = header;
  const view = viewOf(bytes);
  const relative = bytes.length - 4 * nodeCount;
  const before = header.isInterleaved ? vectorBytes(header) : 0;
  for (let node = 0, base = 0; node < nodeCount; node++) {
    if (node % LOCATOR_BLOCK_NODES === 0) base = Number(view.getBigUint64((node / LOCATOR_BLOCK_NODES) * 8, true));
    const offset = expectField('node offset', base + view.getUint16(relative + 2 * node, true), 0, pages.length - 1);
    const degree = view.getUint16(relative + 2 * (nodeCount + node), true);
    const count = expectField('degree', degree & ~RAW_NEIGHBOURS, 0, maxDegree);
    const shortest = degree & RAW_NEIGHBOURS ? 4 * count : count;
    expectField('place in a page', offset % DISKANN_PAGE_BYTES, before, DISKANN_PAGE_BYTES - shortest);
    visit(node, offset, degree);
  }
}

export function encodeLocators({ offsets, degrees }: Locators): ArrayBufferView[] {
  const bases = new BigUint64Array(Math.ceil(offsets.length / LOCATOR_BLOCK_NODES));
  const relative = degrees.map((_, node) => offsets[node]! - offsets[node - (node % LOCATOR_BLOCK_NODES)]!);
  return [bases.map((_, block) => BigInt(offsets[block * LOCATOR_BLOCK_NODES]!)), relative, degrees];
}

/** Writes ascending neighbours, for which `out` has five bytes each. Returns their length, which is 4 each if raw. */
export function encodeNeighbours(neighbours: Int32Array, out: Uint8Array): number {
  let at = 0;
  for (let place = 0; place < neighbours.length; place++) {
    at = writeVarint(out, at, neighbours[place]! - (place === 0 ? 0 : neighbours[place - 1]!));
  }
  if (at < neighbours.byteLength) return at;
  out.set(bufferOf(neighbours));
  return neighbours.byteLength;
}
