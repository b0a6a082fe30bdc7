import { GrebeError } from '../../core/errors.ts';
import { KiB, LIMITS } from '../../core/limits.ts';
import { ByteSink } from '../../frontend/replies/byte-sink.ts';
import { writeFloatList } from '../../frontend/replies/float-list.ts';
import { bufferOf } from '../../lake-reader/formats/bytes.ts';

const CHUNK_BYTES = 256 * KiB;

/** Row objects as lines, so that they get the conversions and checks of any other load. */
export async function* ndjsonOf(rows: AsyncIterable<unknown>): AsyncIterable<Uint8Array> {
  const sink = new ByteSink();
  let number = 0;
  for await (const row of rows) {
    number++;
    if (typeof row !== 'object' || row === null || Array.isArray(row) || ArrayBuffer.isView(row))
      throw new GrebeError('BAD_DATA', `Row ${number} is not an object. Give each row as { column: value }.`);
    write(row, sink, number, 0);
    sink.ascii('\n');
    if (sink.length >= CHUNK_BYTES) yield sink.take();
  }
  yield sink.take();
}

/** JSON.stringify would refuse a bigint, turn NaN into null and a Map into {}, and make an object of a vector. */
function write(value: unknown, sink: ByteSink, row: number, depth: number): void {
  if (value === null || value === undefined) sink.ascii('null');
  else if (typeof value === 'string') sink.text(JSON.stringify(value));
  else if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean') sink.ascii(`${value}`);
  else if (value instanceof Float32Array) {
    sink.ascii('[');
    writeFloatList(value, 0, value.length, sink);
    sink.ascii(']');
  } else if (value instanceof Uint8Array) sink.text(`"${bufferOf(value).toString('base64')}"`);
  else if (value instanceof Date) sink.ascii(`"${value.toJSON() ?? value}"`);
  else if (typeof value !== 'object' || depth > LIMITS.expressionDepth) {
    const problem = typeof value === 'object' ? 'values that nest too deep' : `a ${typeof value}`;
    throw new GrebeError('BAD_DATA', `Row ${row} holds ${problem}. Give plain values, arrays and objects.`);
  } else if (Array.isArray(value) || ArrayBuffer.isView(value)) {
    const items = value as ArrayLike<unknown>;
    sink.ascii('[');
    for (let at = 0; at < items.length; at++) {
      if (at > 0) sink.ascii(',');
      write(items[at], sink, row, depth + 1);
    }
    sink.ascii(']');
  } else {
    let separator = '';
    sink.ascii('{');
    for (const [key, member] of value instanceof Map ? value : Object.entries(value)) {
      // A column that is left out takes its default.
      if (member === undefined) continue;
      const name = key instanceof Uint8Array ? bufferOf(key).toString('base64') : String(key);
      sink.text(`${separator}${JSON.stringify(name)}:`);
      write(member, sink, row, depth + 1);
      separator = ',';
    }
    sink.ascii('}');
  }
}
