import { Readable } from 'node:stream';
import { valuesOf } from '../../core/columns/values.ts';
import { storedTypeOf } from '../../lake-reader/formats/schema.ts';
import { targetColumn } from '../target.testing.ts';
import { loadBatches } from './load.ts';

/** An input that arrives in chunks of `chunkBytes`, and that can be read again. */
export function inputOf(format, content, { chunkBytes = 7, ...rest } = {}) {
  const bytes = Buffer.from(content);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, at) =>
    bytes.subarray(at * chunkBytes, (at + 1) * chunkBytes),
  );
  const source = { [Symbol.asyncIterator]: () => Readable.from(chunks)[Symbol.asyncIterator]() };
  return { format, source, ...rest };
}

/** Target columns from stored types by name, or from fields. */
export function targetOf(columns) {
  return Array.isArray(columns)
    ? columns.map(({ name, type }) => targetColumn(name, storedTypeOf(type)))
    : Object.entries(columns).map(([name, stored]) => targetColumn(name, stored));
}

/** The loaded values by column. */
export async function loaded(inputs, target, options) {
  const columns = {};
  for await (const batch of loadBatches([inputs].flat(), target, options)) {
    for (const [name, column] of batch.columns) columns[name] = (columns[name] ?? []).concat(valuesOf(column));
  }
  return columns;
}
