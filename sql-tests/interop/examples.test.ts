import { execFile } from 'node:child_process';
import { cpSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Cluster, scratchWarehouse } from '../cluster.testing.ts';
import { cached, fingerprint, REPOSITORY, setUpPython } from './setup.ts';

const example = (...path) => join(REPOSITORY, 'examples', ...path);
const [warehouse, scratch] = [scratchWarehouse(), scratchWarehouse()];

let cluster;
beforeAll(async () => {
  cluster = await Cluster.start(warehouse);
});
afterAll(() => cluster.close());

async function run(command, args, cwd) {
  const env = { ...process.env, GREBE_URL: cluster.url, GREBE_WAREHOUSE: join(scratch, 'lake') };
  return (await promisify(execFile)(command, args, { cwd, env })).stdout;
}

test('curl searches the table that it made, also when run again', async () => {
  await run(example('curl', 'run.sh'), []);
  const output = await run(example('curl', 'run.sh'), []);
  expect(output).toMatch(/"rows":\[\["yellow"\],\["orange"\]\].*"search":"index"/);
  expect(output).toContain('name\nyellow\norange\n');
});

test('pandas gets the rows that NumPy finds', async () => {
  const output = await run(await setUpPython(), ['-B', example('pandas', 'nearest.py')]);
  expect(output).toContain('Loaded 5000 rows');
  expect(output).toContain('Their vectors as a matrix: (5, 64)\nNumPy finds the same rows: True');
});

test('semantic search finds notes by their meaning, and forgets removed ones', async () => {
  const manifest = ['package.json', '.npmrc'].map((name) => example('semantic-search', name));
  const project = await cached('semantic-search', `${REPOSITORY} ${fingerprint(manifest)}`, async (folder) => {
    cpSync(example('semantic-search'), folder, { recursive: true, filter: (path) => !path.endsWith('node_modules') });
    // Linked as npm would link it, but without its build, which would change dist/ under the other tests.
    await run('npm', ['pkg', 'delete', 'dependencies.grebe'], folder);
    await run('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline'], folder);
    symlinkSync(REPOSITORY, join(folder, 'node_modules', 'grebe'));
  });
  cpSync(example('semantic-search', 'search.js'), join(project, 'search.js'));
  const notes = join(scratch, 'notes');
  cpSync(example('semantic-search', 'notes'), notes, { recursive: true });
  const search = (...args) => run(process.execPath, ['search.js', ...args], project);

  expect(await search('index', notes)).toBe('Indexed 8 passages.\n');
  expect(await search('ask', 'my bike is noisy')).toMatch(/^0\.\d\d {2}bicycle\.txt\n +A chain that squeaks/);
  expect(await search('ask', 'emergency money')).toMatch(/^0\.\d\d {2}savings\.txt\n +Keep three months/);
  rmSync(join(notes, 'bicycle.txt'));
  expect(await search('index', notes)).toBe('Indexed 6 passages.\n');
  expect(await search('ask', 'my bike is noisy')).not.toContain('bicycle.txt');
});
