import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { test } from 'vitest';
import { grebe } from './command.testing.ts';

const CASES = fileURLToPath(new URL('cases', import.meta.url));

test.concurrent.for([
  ['embedded', []],
  ['embedded, in batches of two rows', ['--set', 'batch_rows=2']],
  ['on three backend processes', ['--backends', '3']],
])('the cases pass %s', { timeout: 180_000 }, async ([, flags], { expect }) => {
  const { status, stdout, stderr } = await grebe(['test', ...flags, CASES]);
  const passes = readdirSync(CASES).map((name) => `ok ${join(CASES, name)}`);
  expect(stdout.split('\n'), stderr).toEqual([...passes.sort(), expect.stringMatching(/^\d+ passed, 0 failed$/), '']);
  expect(status).toBe(0);
});
