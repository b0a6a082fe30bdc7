import { expect, test } from 'vitest';
import { unpackParam } from './params.ts';

test.each([{ bytes: 'AQ' }, { bytes: 'A Q==' }, { integer: '1.5' }, { integer: '' }, { double: 'many' }])(
  '%j is refused',
  (param) => {
    expect(() => unpackParam([param])).toThrow(expect.objectContaining({ code: 'BAD_REQUEST' }));
  },
);

test('any other object is left as it is', () => {
  for (const param of [{}, { bytes: 0.5 }, { integer: '1', other: '2' }]) expect(unpackParam(param)).toBe(param);
});
