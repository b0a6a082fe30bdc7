import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { scratchWarehouse } from '../cluster.testing.ts';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
const scratch = scratchWarehouse();
const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] });

test.each([
  [
    'tarball',
    () =>
      join(
        scratch,
        run(CHECKOUT, 'npm', 'pack', '--silent', '--ignore-scripts', '--pack-destination', scratch)
          .trim()
          .split('\n')
          .at(-1),
      ),
  ],
  ['git', () => `git+${pathToFileURL(CHECKOUT)}`],
])('installed from a %s, grebe writes and searches', (name, source) => {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{}');
  run(project, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', source());
  const sql = (warehouse, text) =>
    run(project, 'node_modules/.bin/grebe', 'sql', '--warehouse', warehouse, '--format', 'csv', '-e', text);

  const nearest =
    "ORDER BY cosine_distance_approximate(embedding, (SELECT embedding FROM demo.words WHERE word = 'grebe')) LIMIT 2";
  expect(sql('node_modules/grebe/deploy/demo/warehouse', `SELECT word FROM demo.words ${nearest}`)).toBe(
    'word\ngrebe\nloon\n',
  );
  expect(sql('lake', 'CREATE TABLE t AS SELECT 7 AS n; SELECT n FROM t')).toBe('n\n7\n');
});
