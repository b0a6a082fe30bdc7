import { afterAll, beforeAll, expect, test } from 'vitest';
import { blobPieces, openBlob } from '../../../lake-reader/blobs/blob-contents.ts';
import { MountedStorage } from '../../../lake-reader/storage/mounts.ts';
import { openStorage } from '../../../lake-reader/storage/open.ts';
import { BUCKET, startStore, useStore } from './store.ts';

let [store, bucket, storage] = [];

async function textOf(blob) {
  const pieces = [];
  for await (const piece of blobPieces(blob)) pieces.push(piece);
  return Buffer.concat(pieces).toString();
}

const open = (uri, offset = 0, length = -1) => openBlob(storage, { uri, offset, length });

beforeAll(async () => {
  store = await startStore();
  useStore(store.url);
  bucket = await openStorage(`s3://${BUCKET}`);
  for (const path of ['raw/a b.mp4', 'raw-beside/f', 'lake/t/f.blob', 'lake/t/f.parquet'])
    await bucket.putHint(path, Buffer.from('0123456789'));
  storage = new MountedStorage(await openStorage(`s3://${BUCKET}/lake`), [], null, [`s3://${BUCKET}/raw`]);
});
afterAll(() => store.close());

test('a descriptor is followed into an allowed location, and into a blob file', async () => {
  expect(await textOf(await open(`s3a://${BUCKET}/raw/a b.mp4`, 3))).toBe('3456789');
  expect(await textOf(await open(storage.uriOf('t/f.blob'), 2, 4))).toBe('2345');
  await expect(open(`s3://${BUCKET}/raw/missing`)).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test.each(['/raw-beside/f', '/raw/../raw-beside/f', '/lake/t/f.parquet', '-other/raw/a b.mp4'])(
  'it is not followed to the bucket and %s',
  (rest) => expect(open(`s3://${BUCKET}${rest}`)).rejects.toMatchObject({ code: 'FORBIDDEN' }),
);

test('an object that is replaced is neither mixed with its successor nor read stale', async () => {
  await bucket.putHint('raw/changing', Buffer.from('first'));
  const before = await open(`s3://${BUCKET}/raw/changing`);
  await bucket.putHint('raw/changing', Buffer.from('later'));
  await expect(textOf(before)).rejects.toThrow('changed while it was being read');
  expect(await textOf(await open(`s3://${BUCKET}/raw/changing`))).toBe('later');
});
