import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { LocalStorage } from '../storage/local-storage.ts';
import { expectVectors, openVectors, VORTEX_FIXTURES, type Written } from './vortex.testing.ts';

const EXPECTED: Record<string, Written> = JSON.parse(readFileSync(join(VORTEX_FIXTURES, 'expected.json'), 'utf8'));
const DIMENSION = 12;
const folder = mkdtempSync(join(tmpdir(), 'grebe-vortex-'));
afterAll(() => rmSync(folder, { recursive: true }));

async function scan(bytes: Uint8Array, rows = 300) {
  writeFileSync(join(folder, 'f.vortex'), bytes);
  const { column } = await openVectors(folder, 'f.vortex', DIMENSION);
  return column?.read(0, rows);
}

const fixture = (name: string) => readFileSync(join(VORTEX_FIXTURES, `${name}.vortex`));

test.each(Object.entries(EXPECTED))('%s holds what Vortex reads from it', (path, written) =>
  expectVectors(VORTEX_FIXTURES, path, written),
);

test('a take reads only the block of 1,024 values that holds its row', async () => {
  const storage = new LocalStorage(VORTEX_FIXTURES);
  const { column } = await openVectors(VORTEX_FIXTURES, 'pinned-extremes-some_null.vortex', DIMENSION, storage);
  await column.take(Int32Array.of(0));
  const reads = vi.spyOn(storage, 'readInto');
  await column.take(Int32Array.of(200));
  expect(reads.mock.calls.reduce((bytes, [, , target]) => bytes + target.length, 0)).toBeLessThan(4 * 1024);
});

test('an unknown encoding or layout is refused by name', async () => {
  const refusal = (name: string) => ({ code: 'UNSUPPORTED', message: expect.stringContaining(name) });
  await expect(scan(fixture('compact'))).rejects.toMatchObject(refusal('encoding "vortex.pco"'));
  const renamed = fixture('pinned-decimals-full');
  renamed.write('vortex.tile', renamed.lastIndexOf('vortex.flat'));
  await expect(scan(renamed)).rejects.toMatchObject(refusal('layout "vortex.tile"'));
});

test('vectors of another length are reported as damage', async () => {
  await expect(openVectors(VORTEX_FIXTURES, 'pinned-decimals-full.vortex', 13)).rejects.toMatchObject({
    code: 'DAMAGED_FILE',
  });
});

test('a cut file is reported as damage', async () => {
  const bytes = fixture('pinned-decimals-full');
  for (const length of [0, 3, 8, 5000, bytes.length - 1])
    await expect(scan(bytes.subarray(0, length))).rejects.toMatchObject({ code: 'DAMAGED_FILE' });
});

// The format has no checksums, so a change among the values themselves cannot be seen.
test.each(['newest-outliers-most_null', 'newest-signs-some_null', 'pinned-long_runs-some_null'])(
  'a changed byte of %s gives rows or a named error',
  async (name) => {
    const bytes = fixture(name);
    const codes = new Set<string>();
    for (let at = 0; at < bytes.length; at += 7) {
      const changed = Buffer.from(bytes).fill(bytes[at]! ^ (0x81 >> (at % 8)), at, at + 1);
      await scan(changed).catch((error) => codes.add(error.code));
    }
    codes.delete('UNSUPPORTED');
    expect([...codes]).toEqual(['DAMAGED_FILE']);
  },
);
