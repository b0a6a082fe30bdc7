import {
  decodeSharedFields,
  encodeSharedFields,
  expectField,
  expectZeros,
  finiteFloats,
  type IvfHeader,
  LIST_PREFIX,
  type SharedValues,
} from './ivf-file.ts';

// IVF-SQ v1. Each component of a row's residual is a byte, from 0 at its list's minimum to 255 at the maximum.
//
//   before the centroids   `dimension` minimums and then as many maximums: for the whole index, and then for each list
//   a list                 its codes first, in blocks of up to 32 rows: for each component; for each row: one byte

export const IVF_SQ_MAGIC = 0x49565351; // IVSQ
const FIELDS = { dimension: 8, listCount: 12, metric: 16, vectorCount: 20, bits: 28, flags: 32 } as const;
const SUMMARY = { least: 36, greatest: 40 } as const;
const RESERVED_FROM = 44;
const BITS = 8;
/** Delta-encoded ids and blocked codes. */
const FLAGS = 0b11;

export function sqHeader(shared: SharedValues): IvfHeader {
  const { dimension, listCount } = shared;
  const beforeCentroids = (listCount + 1) * dimension * 8;
  return { ...shared, listPrefixBytes: LIST_PREFIX.bytes, rowBytes: dimension, beforeCentroids, hasCodesFirst: true };
}

export function decodeSqHeader(header: DataView): IvfHeader {
  const shared = decodeSharedFields(header, FIELDS);
  expectField('bit width', header.getUint32(FIELDS.bits, true), BITS);
  expectField('flag word', header.getUint32(FIELDS.flags, true), FLAGS);
  expectZeros(header, RESERVED_FROM);
  return sqHeader(shared);
}

/** `least` and `greatest` are the extremes of the whole index's bounds. */
export function encodeSqHeader(header: IvfHeader, least: number, greatest: number): Uint8Array {
  const view = encodeSharedFields(IVF_SQ_MAGIC, header, FIELDS);
  view.setUint32(FIELDS.bits, BITS, true);
  view.setUint32(FIELDS.flags, FLAGS, true);
  view.setFloat32(SUMMARY.least, least, true);
  view.setFloat32(SUMMARY.greatest, greatest, true);
  return new Uint8Array(view.buffer);
}

/** The lists' own bounds. Those of the whole index serve only a writer. */
export function decodeSqBounds({ dimension, listCount }: IvfHeader, directory: Uint8Array): Float32Array {
  const bounds = finiteFloats('bounds', directory, dimension * 8, listCount * dimension * 2);
  for (let first = 0; first < bounds.length; first += 2 * dimension) {
    for (let at = first; at < first + dimension; at++) {
      if (bounds[at]! > bounds[at + dimension]!) throw new Error('a minimum exceeds its maximum');
    }
  }
  return bounds;
}
