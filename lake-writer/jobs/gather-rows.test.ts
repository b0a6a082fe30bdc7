import fc from 'fast-check';
import { expect, test } from 'vitest';
import { concatBatches, sliceBatch, takeBatch } from '../../core/columns/batch.ts';
import { columnOf, valuesOf } from '../../core/columns/values.ts';
import { FLOAT_ARRAY, INT } from '../../core/types.ts';
import { rowGatherer } from './gather-rows.ts';

const vectors = fc.array(fc.option(fc.array(fc.integer({ min: 0, max: 99 }), { maxLength: 3 })), { minLength: 2 });

test('gathering gives what joining and then taking would', () => {
  fc.assert(
    fc.property(fc.array(vectors, { minLength: 1, maxLength: 4 }), fc.array(fc.nat()), (parts, picks) => {
      const batches = parts.map((part) => {
        const columns = new Map([
          ['vector', columnOf(FLOAT_ARRAY, part)],
          ['place', columnOf(INT, [...part.keys()])],
        ]);
        return sliceBatch({ rowCount: part.length, columns }, 1, part.length);
      });
      const all = concatBatches(batches);
      const rows = Int32Array.from(picks, (pick) => pick % all.rowCount);
      const values = (batch) => [...batch.columns.values()].map((column) => valuesOf(column));
      expect(values(rowGatherer(batches)(rows))).toEqual(values(takeBatch(all, rows)));
    }),
  );
});
