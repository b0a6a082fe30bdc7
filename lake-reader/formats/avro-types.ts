import avro from 'avsc';
import { bufferOf } from './bytes.ts';

/** avsc's own long is a JavaScript number, which cannot hold sequence numbers or row ids past 2^53. */
const EXACT_LONG = avro.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer: (value: bigint) => bufferOf(BigInt64Array.of(value)),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (a: bigint, b: bigint) => Number(a > b) - Number(a < b),
});

/** avsc's place in a buffer. It reads on past the end, and looks only once the whole value is decoded. */
type Tap = Readonly<{
  buf: Buffer;
  pos: number;
  readLong(): number;
  readFixed(length: number): Buffer;
  readString(): string;
}>;

const readFrom = (tap: Tap, type: avro.Type): unknown => (type as unknown as { _read(tap: Tap): unknown })._read(tap);

/** The items in the next part of an array or a map. avsc would loop and allocate for as many as a damaged count says. */
function readCount(tap: Tap): number {
  const count = tap.readLong();
  if (count < 0) tap.readLong();
  if (!(Math.abs(count) <= tap.buf.length - tap.pos))
    throw new Error('a list has more items than there are bytes left');
  return Math.abs(count);
}

class BoundedArray extends avro.types.ArrayType {
  _read(tap: Tap): unknown[] {
    const items = [];
    for (let left = readCount(tap); left > 0; left = left - 1 || readCount(tap))
      items.push(readFrom(tap, this.itemsType));
    return items;
  }
}

class BoundedMap extends avro.types.MapType {
  _read(tap: Tap): Record<string, unknown> {
    const values: Record<string, unknown> = {};
    for (let left = readCount(tap); left > 0; left = left - 1 || readCount(tap))
      values[tap.readString()] = readFrom(tap, this.valuesType);
    return values;
  }
}

/** A length of NaN, which a very long varint gives, would break avsc's buffer pool for every later file of the process. */
class BoundedBytes extends avro.types.BytesType {
  _read(tap: Tap): Buffer {
    const length = tap.readLong();
    if (!(length >= 0 && length <= tap.buf.length - tap.pos)) throw new Error('it is cut short');
    return tap.readFixed(length);
  }
}

export function avroType(schema: avro.Schema): avro.Type {
  return avro.Type.forSchema(schema, {
    wrapUnions: 'never',
    typeHook: (part, options) => {
      const kind = (part as { type?: unknown })?.type ?? part;
      if (kind === 'array') return new BoundedArray(part, options);
      if (kind === 'map') return new BoundedMap(part, options);
      if (kind === 'bytes') return new BoundedBytes();
      return kind === 'long' ? EXACT_LONG : undefined;
    },
  });
}
