export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** The same memory, with Buffer's text and search methods. */
export function bufferOf(bytes: ArrayBufferView): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** Like `subarray`, but a range that does not fit is an error instead of a shorter result. */
export function section(bytes: Uint8Array, start: number, length: number): Uint8Array {
  if (!(start >= 0 && length >= 0 && start + length <= bytes.length)) {
    throw new RangeError(`${length} bytes at offset ${start} do not fit in the ${bytes.length} available`);
  }
  return bytes.subarray(start, start + length);
}

/** A big-endian two's complement integer of any length, as decimals are stored. */
export function signedBigEndian(bytes: Uint8Array): bigint {
  return bytes.length === 0 ? 0n : BigInt.asIntN(8 * bytes.length, BigInt(`0x${bufferOf(bytes).toString('hex')}`));
}
