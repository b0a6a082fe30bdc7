import {
  centroidsEnd,
  decodeSharedFields,
  encodeSharedFields,
  expectField,
  expectZeros,
  finiteFloats,
  type IvfHeader,
  LIST_PREFIX,
  type SharedValues,
} from './ivf-file.ts';
import { type Codebook, evenChunks, pqCodeBytes } from './ivf-pq-codebook.ts';

// IVF-PQ v1. A row is coded as its residual under L2, and as itself under the other metrics.
//
//   before the centroids   with OPQ, the rows of a rotation. All else in the file is of rotated vectors
//   after the centroids    the words of a codebook, whose chunks are equally wide
//   a list's codes         for each byte of a code; for each row: that byte

export const IVF_PQ_MAGIC = 0x49565051; // IVPQ
const FIELDS = {
  dimension: 8,
  listCount: 12,
  chunks: 16,
  words: 20,
  width: 24,
  metric: 28,
  vectorCount: 32,
  flags: 40,
} as const;
const RESERVED_FROM = 44;
/** Version 1 requires delta-encoded ids and transposed codes. */
const FLAGS = { rotated: 0b1, residual: 0b10, required: 0b1100 } as const;

type PqShape = Readonly<{ chunks: number; bits: 4 | 8; isRotated: boolean }>;
export type PqHeader = IvfHeader & PqShape;

export function pqHeader(shared: SharedValues, shape: PqShape): PqHeader {
  const { dimension } = shared;
  return {
    ...shared,
    ...shape,
    listPrefixBytes: LIST_PREFIX.bytes,
    rowBytes: pqCodeBytes(shape),
    beforeCentroids: shape.isRotated ? dimension * dimension * 4 : 0,
    afterCentroids: dimension * 2 ** shape.bits * 4,
  };
}

export function isResidual({ metric }: Pick<IvfHeader, 'metric'>): boolean {
  return metric === 'l2';
}

function flagsOf(header: PqHeader): number {
  return FLAGS.required | (isResidual(header) ? FLAGS.residual : 0) | (header.isRotated ? FLAGS.rotated : 0);
}

export function decodePqHeader(view: DataView): PqHeader {
  const shared = decodeSharedFields(view, FIELDS);
  const chunks = expectField('chunk count', view.getInt32(FIELDS.chunks, true), 1, shared.dimension);
  expectField('chunk width', view.getInt32(FIELDS.width, true), shared.dimension / chunks);
  const words = view.getInt32(FIELDS.words, true);
  const bits = words === 16 && chunks % 2 === 0 ? 4 : 8;
  expectField('word count', words, 2 ** bits);
  const flags = view.getUint32(FIELDS.flags, true);
  const header = pqHeader(shared, { chunks, bits, isRotated: (flags & FLAGS.rotated) !== 0 });
  expectField('flag word', flags, flagsOf(header));
  expectZeros(view, RESERVED_FROM);
  return header;
}

export function encodePqHeader(header: PqHeader): Uint8Array {
  const view = encodeSharedFields(IVF_PQ_MAGIC, header, FIELDS);
  view.setInt32(FIELDS.chunks, header.chunks, true);
  view.setInt32(FIELDS.words, 2 ** header.bits, true);
  view.setInt32(FIELDS.width, header.dimension / header.chunks, true);
  view.setUint32(FIELDS.flags, flagsOf(header), true);
  return new Uint8Array(view.buffer);
}

export function decodePqRotation({ dimension }: PqHeader, directory: Uint8Array): Float32Array {
  return finiteFloats('rotation', directory, 0, dimension * dimension);
}

export function decodePqCodebook(header: PqHeader, directory: Uint8Array): Codebook {
  const { dimension, chunks, bits } = header;
  const words = finiteFloats('codebook', directory, centroidsEnd(header), dimension * 2 ** bits);
  return { bits, starts: evenChunks(dimension, chunks), words };
}
