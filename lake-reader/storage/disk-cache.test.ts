import { randomBytes } from 'node:crypto';
import { closeSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { MiB } from '../../core/limits.ts';
import { readThroughCache } from './block-reads.ts';
import { BLOCK_BYTES, DiskCache, openDiskCache } from './disk-cache.ts';

const content = randomBytes(MiB + 123);

function setUp(bytes = 8 * MiB) {
  const folder = mkdtempSync(join(tmpdir(), 'grebe-cache-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const fetched = [];
  const start = () => {
    const handle = openDiskCache(folder, bytes);
    const read = async (offset, length, { name = 'f', fails = false } = {}) => {
      const fetch = async (from, to) => {
        if (fails) throw new Error('the store is down');
        fetched.push(to - from);
        return content.subarray(from, to);
      };
      const target = Buffer.alloc(length);
      const spans = { offsets: [offset], places: [0], lengths: [length] };
      await readThroughCache({ path: name, fetch, cache: new DiskCache(handle).of(name) }, spans, target);
      expect(target.equals(content.subarray(offset, offset + length))).toBe(true);
    };
    return Object.assign(read, { handle });
  };
  return { start, fetched, file: join(folder, 'blocks-v1') };
}

test('any range of any file is right, in a cache too small for them', async () => {
  const { start, file } = setUp(3 * MiB);
  const read = start();
  const ranges = fc.tuple(fc.nat(content.length), fc.nat(content.length), fc.nat(9));
  const property = fc.asyncProperty(ranges, ([a, b, name]) =>
    read(Math.min(a, b), Math.abs(a - b), { name: `f${name}` }),
  );
  await fc.assert(property, { seed: 1, numRuns: 200 });
  expect(statSync(file).size).toBeLessThanOrEqual(3 * MiB);
});

test('concurrent misses share one fetch, and a restart needs none', async () => {
  const { start, fetched } = setUp();
  const read = start();
  await Promise.all([read(0, content.length), read(5, 10), read(MiB, 123)]);
  await start()(0, content.length);
  expect(fetched).toHaveLength(1);
});

test('a reader fetches for itself when the fetch that it waited for fails', async () => {
  const read = setUp().start();
  const outcomes = await Promise.allSettled([read(0, 10, { fails: true }), read(0, 10)]);
  expect(outcomes.map(({ status }) => status)).toEqual(['rejected', 'fulfilled']);
});

test('a torn block alone is fetched again', async () => {
  const { start, fetched, file } = setUp();
  await start()(0, content.length);
  const stored = readFileSync(file);
  stored[stored.indexOf(content.subarray(3 * BLOCK_BYTES, 3 * BLOCK_BYTES + 32)) + 99] ^= 1;
  writeFileSync(file, stored);
  await start()(0, content.length);
  expect(fetched.slice(1)).toEqual([BLOCK_BYTES]);
});

test.each([
  ['cut short', (stored) => stored.subarray(0, 3 * MiB + 7)],
  ['overwritten', (stored) => randomBytes(stored.length)],
])('a file that was %s gives no wrong byte', async (_, damage) => {
  const { start, fetched, file } = setUp();
  await start()(0, content.length);
  writeFileSync(file, damage(readFileSync(file)));
  await start()(0, content.length);
  expect(fetched.length).toBeGreaterThan(1);
});

test('a failing disk leaves the store to answer', async () => {
  const { start, fetched } = setUp();
  const read = start();
  closeSync(read.handle.descriptor);
  await read(0, 100);
  expect(fetched).toEqual([BLOCK_BYTES]);
});
