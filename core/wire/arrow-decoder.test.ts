import { RecordBatchStreamWriter, Table, tableFromArrays } from 'apache-arrow';
import { expect, test } from 'vitest';
import { ArrowStreamDecoder } from './arrow-decoder.ts';

const numbers = [[1, 2, 3], [4], [5, 6]];
const table = new Table(numbers.flatMap((some) => tableFromArrays({ n: Int32Array.from(some) }).batches));
const stream = RecordBatchStreamWriter.writeAll(table).toUint8Array(true);

test.each([1, 7, 8, 100, stream.length])(
  'chunks of %i bytes give the same batches, and only the last ends the stream',
  (size) => {
    const decoder = new ArrowStreamDecoder();
    const batches = [];
    for (let at = 0; at < stream.length; at += size) {
      expect(decoder.isWhole).toBe(false);
      batches.push(...decoder.push(stream.subarray(at, at + size)));
    }
    expect([decoder.isWhole, batches.map((batch) => [...batch.getChild('n')])]).toEqual([true, numbers]);
  },
);
