import fc from 'fast-check';
import { expect, test } from 'vitest';
import { identityOf, place } from './placement.ts';

const clusters = fc.record({
  count: fc.integer({ min: 1, max: 200 }),
  size: fc.integer({ min: 2, max: 9 }),
  salt: fc.nat(),
});

function placed(buckets, names, previous) {
  const owners = place(buckets, names, previous);
  const loads = names.map((_, backend) => owners.filter((owner) => owner === backend).length);
  expect(Math.max(...loads) - Math.min(...loads)).toBeLessThanOrEqual(1);
  return new Map(buckets.map((bucket, at) => [bucket, names[owners[at]]]));
}

test('loads stay even, and a backend that joins or leaves moves only its share', () => {
  const property = fc.property(clusters, ({ count, size, salt }) => {
    const buckets = Array.from({ length: count }, (_, at) => identityOf(`bucket ${at}`));
    const names = Array.from({ length: size }, (_, at) => `${salt}-${at}`);
    const before = placed(buckets, names);
    expect(placed(buckets, names.toReversed())).toEqual(before);
    const movedBy = (after) => buckets.filter((bucket) => after.get(bucket) !== before.get(bucket));

    const joined = placed(buckets, [...names, 'new'], before);
    expect(movedBy(joined).map((bucket) => joined.get(bucket))).toEqual(
      Array(Math.floor(count / (size + 1))).fill('new'),
    );
    const left = placed(buckets, names.slice(1), before);
    expect(movedBy(left)).toEqual(buckets.filter((bucket) => before.get(bucket) === names[0]));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('frontends that saw different histories mostly agree', () => {
  const buckets = Array.from({ length: 256 }, (_, at) => identityOf(`bucket ${at}`));
  const fresh = placed(buckets, [...'abcd']);
  const grown = placed(buckets, [...'abcd'], placed(buckets, [...'abc']));
  expect(buckets.filter((bucket) => fresh.get(bucket) === grown.get(bucket)).length).toBeGreaterThan(0.8 * 256);
});
