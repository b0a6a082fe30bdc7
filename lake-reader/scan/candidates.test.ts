import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withoutSurplus } from './candidates.ts';

test.each([
  ['l2', 1],
  ['inner_product', -1],
])('by %s, ties with the k-th go to the lowest addresses', (measure, sign) => {
  const row = fc.record({ address: fc.nat(), distance: fc.constantFrom(0, 1, 2, Infinity, Number.NaN) });
  const rows = fc.uniqueArray(row, { minLength: 2, selector: ({ address }) => address });
  const rank = ({ distance }) => (Number.isNaN(distance) ? 9 : sign * Math.min(distance, 3));
  const nearestFirst = (a, b) => rank(a) - rank(b) || a.address - b.address;
  fc.assert(
    fc.property(rows, fc.nat(), (all, pick) => {
      const k = 1 + (pick % all.length);
      const expected = all.toSorted(nearestFirst).slice(0, k);
      const hits = all.filter((each) => rank(each) <= rank(expected.at(-1)));
      const addresses = Float64Array.from(hits, ({ address }) => address);
      const distances = Float32Array.from(hits, ({ distance }) => distance);
      const kept = withoutSurplus({ addresses, distances }, measure, k);
      const found = Array.from(kept.addresses, (address, at) => ({ address, distance: kept.distances[at] }));
      expect(found.sort(nearestFirst)).toEqual(expected);
    }),
  );
});
