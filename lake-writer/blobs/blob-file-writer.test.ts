import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { afterAll, expect, test } from 'vitest';
import { valuesOf } from '../../core/columns/values.ts';
import { readBlobs } from '../../lake-reader/blobs/blob-contents.ts';
import { BlobFile } from '../../lake-reader/blobs/blob-file.ts';
import { ReadCache } from '../../lake-reader/cache.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import { writeFile } from '../../lake-reader/storage/storage.ts';
import { BlobFileWriter } from './blob-file-writer.ts';

const root = mkdtempSync(join(tmpdir(), 'grebe-blobs-'));
afterAll(() => rmSync(root, { recursive: true }));
const storage = new LocalStorage(root);
const text = (value: string) => new TextEncoder().encode(value);

// What pypaimon 2.1.0 writes for 'grebe', NULL, '', a placeholder and 60 times 'x'.
const UPSTREAM = Buffer.from(
  `zxFOWGdyZWJlFQAAAAAAAAAmo/3+zxFOWBAAAAAAAAAAU3/fA88RTlh4${'eHh4'.repeat(19)}eHhMAAAAAAAAAOjm4xoqKyIjnAEGAAAAAQ==`,
  'base64',
);
const VALUES = [text('grebe'), null, text(''), null, text('x'.repeat(60))];
const ALL = Int32Array.of(0, 1, 2, 3, 4);

function write(path: string, fill: (writer: BlobFileWriter) => Promise<void>) {
  return writeFile(storage, path, async (output) => {
    const writer = new BlobFileWriter(output);
    await fill(writer);
    await writer.finish();
  });
}

function open(bytes: Uint8Array) {
  writeFileSync(join(root, 'read.blob'), bytes);
  return BlobFile.open({ storage, cache: new ReadCache(1e6), path: 'read.blob', size: bytes.length });
}

test('a file has the bytes that pypaimon writes', async () => {
  await write('small.blob', async (writer) => {
    await writer.append(Readable.from([text('gre'), text(''), text('be')]));
    writer.appendNull();
    await writer.append(text(''));
    writer.appendPlaceholder();
    await writer.append(VALUES[4]!);
  });
  expect(readFileSync(join(root, 'small.blob'))).toEqual(UPSTREAM);
});

test("pypaimon's file is read directly and through its descriptors", async () => {
  const file = await open(UPSTREAM);
  expect([...ALL].filter((row) => file.isPlaceholder(row))).toEqual([3]);
  expect(valuesOf(await file.contents(ALL))).toEqual(VALUES);
  expect(valuesOf(await file.contents(Int32Array.of(1, 4)))).toEqual([null, VALUES[4]]);
  expect(valuesOf(await readBlobs(storage, file.descriptors(ALL)))).toEqual(VALUES);
});

test('blobs on both sides of the gathering size keep their order', async () => {
  const blobs = [700_000, 700_000, 3, 2_000_000, 5].map((length, at) => Buffer.alloc(length, at + 1));
  await write('large.blob', async (writer) => {
    for (const blob of blobs) await writer.append(blob);
  });
  const read = await (await open(readFileSync(join(root, 'large.blob')))).contents(ALL);
  expect([...read.offsets]).toEqual([0, 700_000, 1_400_000, 1_400_003, 3_400_003, 3_400_008]);
  expect(Buffer.concat(blobs).equals(read.values as Uint8Array)).toBe(true);
});

test('every changed byte and every cut is reported as damage', async () => {
  const changed = [...UPSTREAM.keys()].map((at) => UPSTREAM.map((byte, each) => (each === at ? byte ^ 0x10 : byte)));
  const cut = [...UPSTREAM.keys()].map((length) => UPSTREAM.subarray(0, length));
  for (const bytes of [...changed, ...cut])
    await expect(open(bytes).then((file) => file.contents(ALL))).rejects.toMatchObject({ code: 'DAMAGED_FILE' });
});
