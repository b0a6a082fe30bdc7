import { expect, test } from 'vitest';
import type { Value } from '../../core/types.ts';
import { partitionPath } from './partition-path.ts';
import { sqlTypeOf } from './schema.ts';

const NOON = 1_709_208_000_000_000n;

// sql-tests/interop/placement.test.ts holds the same rules to Java itself.
test.each<[string, Value, string, string?]>([
  ['BOOLEAN', true, 'true'],
  ['STRING', null, 'none'],
  ['STRING', ' \t', 'none'],
  ['STRING', 'a/b=é %', 'a%2Fb%3Dé %25'],
  ['DOUBLE', -0, '-0.0'],
  ['DOUBLE', 1234567, '1234567.0'],
  ['DOUBLE', 1e7, '1.0E7'],
  ['DOUBLE', 0.00012, '1.2E-4'],
  ['FLOAT', Math.fround(0.1), '0.1'],
  ['DECIMAL(10, 2)', -5n, '-0.05'],
  ['DATE', -1, '-1', '1969-12-31'],
  ['TIME(0)', 45_296_000, '45296000', '12%3A34%3A56'],
  ['TIME(3)', 45_296_000, '45296000', '12%3A34%3A56.0'],
  ['TIME(3) NOT NULL', 45_296_050, '45296050', '12%3A34%3A56.05'],
  ['TIMESTAMP(0)', NOON, '2024-02-29T12%3A00', '2024-02-29 12%3A00%3A00'],
  ['TIMESTAMP(6)', NOON + 500_000n, '2024-02-29T12%3A00%3A00.500', '2024-02-29 12%3A00%3A00.500000'],
])('the %s %s has the legacy name %s', (stored, value, legacyName, name = legacyName) => {
  const fields = [{ name: 'k', type: sqlTypeOf(stored)!, stored }];
  expect(partitionPath(fields, [value], { defaultName: 'none', legacy: true })).toBe(`k=${legacyName}/`);
  expect(partitionPath(fields, [value], { defaultName: 'none', legacy: false })).toBe(`k=${name}/`);
});

test('each column is a folder, and its name is escaped too', () => {
  const fields = ['a=', 'b'].map((name) => ({ name, type: sqlTypeOf('INT')! }));
  expect(partitionPath(fields, [1, 2], { defaultName: 'none', legacy: true })).toBe('a%3D=1/b=2/');
});
