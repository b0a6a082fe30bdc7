import { section, viewOf } from '../formats/bytes.ts';

const VARINT = 0;
const BYTES = 2;
const FIXED_32 = 5;
const FIXED_64 = 1;

/** A Protocol Buffers message, with fields by their tag. An absent one is 0 or empty. */
export class Message {
  readonly #fields: (readonly [tag: number, value: bigint | Uint8Array])[] = [];

  constructor(bytes: Uint8Array) {
    for (const cursor = { bytes, at: 0 }; cursor.at < bytes.length; ) {
      const key = Number(readVarint(cursor));
      this.#fields.push([key >>> 3, readValue(cursor, key & 7)]);
    }
  }

  has(tag: number): boolean {
    return this.#fields.some(([each]) => each === tag);
  }

  /** An unsigned number, or the bits of a float. */
  number(tag: number): number {
    return Number(this.#integer(tag));
  }

  /** A zigzag-coded number. */
  signed(tag: number): number {
    const zigzag = this.#integer(tag);
    return Number((zigzag >> 1n) ^ -(zigzag & 1n));
  }

  /** A packed repeated field. */
  numbers(tag: number): number[] {
    const numbers: number[] = [];
    for (const cursor = { bytes: this.#bytes(tag), at: 0 }; cursor.at < cursor.bytes.length; )
      numbers.push(Number(readVarint(cursor)));
    return numbers;
  }

  message(tag: number): Message {
    return new Message(this.#bytes(tag));
  }

  messages(tag: number): Message[] {
    return this.#fields.filter(([each]) => each === tag).map(([, value]) => new Message(asBytes(value)));
  }

  #integer(tag: number): bigint {
    const value = this.#fields.find(([each]) => each === tag)?.[1] ?? 0n;
    if (typeof value !== 'bigint') throw new Error('its metadata has bytes where a number belongs');
    return value;
  }

  #bytes(tag: number): Uint8Array {
    return asBytes(this.#fields.find(([each]) => each === tag)?.[1] ?? new Uint8Array(0));
  }
}

type Cursor = { readonly bytes: Uint8Array; at: number };

function asBytes(value: bigint | Uint8Array): Uint8Array {
  if (typeof value === 'bigint') throw new Error('its metadata has a number where bytes belong');
  return value;
}

function readBytes(cursor: Cursor, length: number): Uint8Array {
  cursor.at += length;
  return section(cursor.bytes, cursor.at - length, length);
}

function readVarint(cursor: Cursor): bigint {
  let value = 0n;
  for (let shift = 0n; shift < 70n && cursor.at < cursor.bytes.length; shift += 7n) {
    const byte = cursor.bytes[cursor.at++]!;
    value |= BigInt(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  throw new Error('a number in its metadata does not end');
}

function readValue(cursor: Cursor, wireType: number): bigint | Uint8Array {
  if (wireType === VARINT) return readVarint(cursor);
  if (wireType === BYTES) return readBytes(cursor, Number(readVarint(cursor)));
  if (wireType === FIXED_32) return BigInt(viewOf(readBytes(cursor, 4)).getUint32(0, true));
  if (wireType === FIXED_64) return viewOf(readBytes(cursor, 8)).getBigUint64(0, true);
  throw new Error('its metadata is malformed');
}
