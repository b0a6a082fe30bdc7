import { decodeSharedFields, expectField, type IvfHeader, viewOf } from './ivf-file.ts';

// IVF-RQ v1. A row is its rotated residual, quantized to `bits` bits a component. A list holds all its code blocks and
// then all its factor blocks. A block has 32 rows, or fewer if it is the last, and is never padded.
//
//   code block     for each bit plane, sign first; for each 8 components; for each row: one byte
//   factor block   for each field; for each row: one f32
//   fields         f_add, f_rescale and f_error of the signs, then f_add and f_rescale of the full code;
//                  a one-bit file has the first two only

export const IVF_RQ_MAGIC = 0x49565251; // IVRQ
export const IVF_RQ_FIELDS = {
  dimension: 8,
  padded: 12,
  listCount: 16,
  metric: 20,
  flags: 24,
  bits: 28,
  vectorCount: 32,
  seed: 40,
  rotationRounds: 48,
  planeBytes: 52,
  rotationType: 56,
  factorLayout: 60,
} as const;
/** The fields that have one value in version 1. */
export const IVF_RQ_CONSTANTS = { flags: 0b111, rotationRounds: 4, rotationType: 2, factorLayout: 3 } as const;
export const RQ_LIST_PREFIX = { codeBytes: 12, bytes: 16 } as const;

export type RqHeader = IvfHeader & Readonly<{ padded: number; bits: number; seed: bigint }>;

/** The rotation works on runs of 64 components. */
export function paddedDimension(dimension: number): number {
  return Math.ceil(dimension / 64) * 64;
}

export function decodeRqHeader(header: DataView): RqHeader {
  const shared = decodeSharedFields(header, IVF_RQ_FIELDS);
  const padded = paddedDimension(shared.dimension);
  for (const [name, value] of Object.entries({ ...IVF_RQ_CONSTANTS, padded, planeBytes: padded / 8 })) {
    expectField(`${name} field`, header.getUint32(IVF_RQ_FIELDS[name as keyof typeof IVF_RQ_FIELDS], true), value);
  }
  const bits = expectField('bit width', header.getUint32(IVF_RQ_FIELDS.bits, true), 1, 8);
  return {
    ...shared,
    padded,
    bits,
    seed: header.getBigUint64(IVF_RQ_FIELDS.seed, true),
    listPrefixBytes: RQ_LIST_PREFIX.bytes,
    rowBytes: (bits * padded) / 8 + 4 * (bits === 1 ? 2 : 5),
  };
}

export function checkRqListPrefix({ bits, padded }: RqHeader, list: Uint8Array, count: number): void {
  expectField('length of codes', viewOf(list).getInt32(RQ_LIST_PREFIX.codeBytes, true), (count * bits * padded) / 8);
}
