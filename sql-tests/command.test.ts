import { execSync, spawn, spawnSync } from 'node:child_process';
import { on } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Cluster, scratchWarehouse } from './cluster.testing.ts';
import { GREBE, grebe } from './command.testing.ts';

const warehouse = scratchWarehouse('flat_l2');

let cluster;
beforeAll(async () => {
  cluster = await Cluster.start(warehouse);
});
afterAll(() => cluster.close());

describe.each(['--warehouse', '--url'])('grebe sql %s', (flag) => {
  const sql = (args, options) => grebe(['sql', flag, flag === '--url' ? cluster.url : warehouse, ...args], options);

  test('prints an aligned table, with long vectors folded and control characters escaped', async () => {
    const { stdout } = await sql([
      '-e',
      "SELECT 9007199254740993 AS n, '鸟\u001b' AS s, CAST(array_repeat(0.5, 20) AS ARRAY<FLOAT>) AS v, NULL",
    ]);
    expect(stdout.split('\n')[3]).toBe('| 9007199254740993 | 鸟\\x1b | [0.5, 0.5, 0.5, 0.5, ... 20 values] | NULL |');
    expect(stdout.split('\n')[1]).toBe('| n                | s      | v                                   | NULL |');
  });

  test.each(['csv', 'json'])('carries USE and SET through a script, as %s', async (format) => {
    const input =
      'USE fixtures; SET ivf_nprobe = 3;\nEXPLAIN SELECT id FROM flat_l2 ORDER BY l2_distance_approximate(embedding, array_repeat(1, 8)) LIMIT 1';
    const { stdout, status } = await sql([], { input, env: { GREBE_FORMAT: format } });
    expect(status).toBe(0);
    expect(stdout).toContain('nprobe=3');
    expect(stdout).toMatch(format === 'csv' ? /^Explain String\n/ : /^\{"columns":\[\],"rows":\[\],"stats"/);
  });

  test("stops at an error, which it places in the file's own lines", async () => {
    const file = join(warehouse, 'script.sql');
    writeFileSync(file, '\ufeffSELECT 1 AS a;\r\n-- SELECT nope\r\n  SELECT nope; SELECT 2');
    const { stdout, stderr, status } = await sql(['-f', file, '--format', 'csv']);
    expect([stdout, status]).toEqual(['a\n1\n', 1]);
    expect(stderr).toMatch(/^UNKNOWN_COLUMN: .*line 3, column 10/);
  });
});

test.each([
  [['sql', '-e', 'SELECT 1'], 'either --warehouse or --url'],
  [['serve', '--warehouse', 'gs://bucket/lake'], 'gs:// is not supported'],
  [['backend', '--warehouse', '.', '--memory', 'lots'], 'such as 4GiB'],
])('grebe %j says what is wrong', async (args, message) => {
  expect(await grebe(args)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
});

test('a port that is taken is named', async () => {
  const { status, stderr } = await grebe(['serve', '--warehouse', warehouse, '--port', new URL(cluster.url).port]);
  expect([status, stderr]).toEqual([1, expect.stringContaining('Choose another with --host or --port')]);
});

test.skipIf(spawnSync('curl', ['--version']).error)(
  'the demo prints neighbours and a curl line that works',
  async () => {
    const child = spawn(process.execPath, [GREBE, 'demo', '--port=0']);
    onTestFinished(() => child.kill());
    let output = '';
    for await (const [chunk] of on(child.stdout, 'data', { close: ['end'] })) {
      output += chunk;
      if (output.includes('Ctrl-C')) break;
    }
    expect(output).toMatch(/\| grebe .*\n\| loon /);
    const { rows } = JSON.parse(String(execSync(/^curl .*/m.exec(output)[0])));
    expect(rows.map(([word]) => word)).toEqual(expect.arrayContaining(['violin', 'cello']));
  },
);
