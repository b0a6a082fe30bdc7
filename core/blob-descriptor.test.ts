import { expect, test } from 'vitest';
import { decodeBlobDescriptor, encodeBlobDescriptor, isBlobDescriptor } from './blob-descriptor.ts';

const DESCRIPTOR = { uri: 's3://b/é.mp4', offset: 2 ** 33, length: -1 };
// As pypaimon 2.1.0 serializes it.
const UPSTREAM = Buffer.from(
  '0243534544424f4c420d00000073333a2f2f622fc3a92e6d70340000000002000000ffffffffffffffff',
  'hex',
);

test('a descriptor has the bytes that pypaimon writes', () => {
  expect(encodeBlobDescriptor(DESCRIPTOR)).toEqual(UPSTREAM);
  expect(decodeBlobDescriptor(UPSTREAM)).toEqual(DESCRIPTOR);
  expect(isBlobDescriptor(UPSTREAM)).toBe(true);
});

test('version 1 is read, but not recognized among other bytes', () => {
  const old = Buffer.concat([Buffer.of(1), UPSTREAM.subarray(9)]);
  expect(decodeBlobDescriptor(old)).toEqual(DESCRIPTOR);
  expect(isBlobDescriptor(old)).toBe(false);
});

test('cut, lengthened and impossible descriptors are not descriptors', () => {
  const cut = [...UPSTREAM.keys()].map((length) => UPSTREAM.subarray(0, length));
  const impossible = [{ offset: -1 }, { length: -2 }, { length: 2 ** 60 }].map((change) =>
    encodeBlobDescriptor({ ...DESCRIPTOR, ...change }),
  );
  for (const bytes of [...cut, ...impossible, Buffer.concat([UPSTREAM, Buffer.of(0)])])
    expect(decodeBlobDescriptor(bytes)).toBeNull();
});
