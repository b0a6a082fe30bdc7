import { GrebeError } from '../errors.ts';

/** A vector in a JSON request. Writing and reading its floats as decimals would take longer than most searches. */
export type PackedVector = Readonly<{ float32: string }>;

export function packVector({ buffer, byteOffset, byteLength }: Float32Array): PackedVector {
  return { float32: Buffer.from(buffer, byteOffset, byteLength).toString('base64') };
}

export function isPackedVector(value: unknown): value is PackedVector {
  return typeof (value as Partial<PackedVector> | null)?.float32 === 'string';
}

export function unpackVector({ float32 }: PackedVector): Float32Array {
  const vector = new Float32Array(Math.floor(Buffer.byteLength(float32, 'base64') / 4));
  const bytes = Buffer.from(vector.buffer);
  bytes.write(float32, 'base64');
  // Decoding skips what is not base64, which would shift every later float.
  if (bytes.toString('base64') === float32) return vector;
  throw new GrebeError(
    'BAD_REQUEST',
    'A "float32" parameter is not a whole number of floats in base64. Encode its little-endian bytes, with padding.',
  );
}
