import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { uriBeside } from './external-uri.ts';
import { LocalStorage } from './local-storage.ts';
import { MountedStorage, mountOf } from './mounts.ts';

const folder = mkdtempSync(join(tmpdir(), 'grebe-uri-'));
afterAll(() => rmSync(folder, { recursive: true }));
const root = join(folder, 'lake');
const storage = new LocalStorage(root);
await storage.putIfAbsent('a b/f', Uint8Array.of(7));
writeFileSync(`${root}-beside`, 'x');

test.each(['file:', 'file://'])('a URI that starts with %s is read inside the warehouse', async (scheme) => {
  expect([...(await storage.read(`${scheme}${root}/a b/f`))]).toEqual([7]);
});

test.each(['-beside', '/../lake-beside'])('a URI that goes on with %s is refused', async (rest) => {
  await expect(storage.read(`file:${root}${rest}`)).rejects.toMatchObject({ code: 'FORBIDDEN' });
});

test('a URI is looked for in the warehouse of its table', async () => {
  const mounted = new MountedStorage(new LocalStorage(join(folder, 'home')), [root]);
  const path = uriBeside(`${mountOf(root)}db.db/t/bucket-0`, `file:${root}/a b/f`);
  expect([...(await mounted.read(path))]).toEqual([7]);
});
