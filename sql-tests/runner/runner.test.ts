import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startNode } from '../../deploy/node-process.ts';
import { grebe } from '../command.testing.ts';

const folder = mkdtempSync(join(tmpdir(), 'grebe-runner-'));
const warehouse = join(folder, 'warehouse');
let server;
beforeAll(async () => {
  mkdirSync(warehouse);
  server = await startNode(['serve', `--warehouse=${warehouse}`, '--port=0']);
});
afterAll(() => {
  server.child.kill();
  rmSync(folder, { recursive: true, force: true });
});

let written = 0;
function fileOf(text) {
  const file = join(folder, `${written++}.slt`);
  writeFileSync(file, text);
  return file;
}
const run = (...args) => grebe(['test', `--url=${server.url}`, ...args]);

const PAIRS = "SELECT * FROM (VALUES (9, 'b'), (10, 'a')) AS t(n, s)";
const HASH = `4 values hashing to ${createHash('md5').update('9\nb\n10\na\n').digest('hex')}`;

test('every form of the format passes', async () => {
  const records = [
    `# A comment.\nquery IT nosort pairs\n${PAIRS}\n----\n9\tb\n10   a\n# Another.`,
    `query IT rowsort\n${PAIRS}\n----\n10\na\n9\nb`,
    `query IT valuesort\n${PAIRS}\n----\n10\n9\na\nb`,
    `hash-threshold 3\nquery IT\n${PAIRS}\n----\n${HASH}`,
    `query IT pairs\n${PAIRS}`,
    "query IIRTTTT\nSELECT -2.7, true, 1 / 3, '', ' ', NULL, 'a\\nb'\n----\n-2 1 0.333 (empty) (blank) NULL a@b",
    "query T\nSELECT '#1 (of 25)'\n----\n#1 (of <slt:ignore>)",
    'query error ^UNKNOWN_TABLE\nSELECT * FROM missing',
    'statement error\nSELECT * FROM missing\n----\nmissing',
    'skipif grebe # A reason.\nstatement ok\nnonsense',
    'onlyif mysql\nhalt',
    'skipif mysql\nonlyif grebe\nstatement count 1\nSELECT 1',
    'halt',
    'nonsense',
  ];
  const file = fileOf(`\uFEFF${records.join('\n\n')}`.replaceAll('\n', '\r\n'));
  expect(await run(file)).toMatchObject({ status: 0, stdout: `ok ${file}\n10 passed, 0 failed\n` });
});

test('a wrong result fails with its place, its SQL and a diff', async () => {
  const file = fileOf(`# A comment.\nquery IT\n${PAIRS}\n----\n9 b\n11 a\n`);
  const report = `${file}:2: The result differs (- expected, + actual).\n    ${PAIRS}\n    9 b\n  - 11 a\n  + 10 a\n`;
  expect(await run(file)).toMatchObject({ status: 1, stdout: `${report}\nFAILED ${file}\n0 passed, 1 failed\n` });
});

test('every other kind of wrong record fails', async () => {
  const cases = [
    ['statement ok\nnonsense\n\nstatement ok\nnot reached', '1: The statement failed. SYNTAX_ERROR'],
    ['statement error\nSELECT 1', '1: The statement succeeded'],
    ['statement error UNKNOWN_TABLE\nnonsense', '1: The error is not the expected one'],
    ['statement count 2\nSELECT 1', '1: The row count is 1'],
    ['query II\nSELECT 1\n----\n1', '1: The column count is 1'],
    ['query I\nSELECT 1', '1: The result differs'],
    ["query T\nSELECT '  indented'\n----\nindented", '1: The result differs'],
    ["query T\nSELECT 'abc'\n----\na.<slt:ignore>", '1: The result differs'],
    [`query IT rowsort\n${PAIRS}\n----\n${HASH}`, '1: The result differs'],
    ['query I nosort same\nSELECT 1\n\nquery I nosort same\nSELECT 2', '4: The result differs from that of same'],
    ['\nstatment ok\nSELECT 1', '2: Cannot read "statment ok"'],
    ['statement error (\nSELECT 1', '1: Invalid regular expression'],
  ].map(([text, problem]) => [fileOf(text), problem]);
  const { status, stdout } = await run(...cases.map(([file]) => file));
  for (const [file, problem] of cases) expect(stdout).toContain(`${file}:${problem}`);
  expect(stdout).toContain(`1 passed, ${cases.length} failed`);
  expect(status).toBe(1);
});

test('--rewrite changes only what is wrong, and keeps layouts, wildcards, comments and line endings', async () => {
  const records = [
    ['# Kept.\nstatement count ', '5', '1', '\nSELECT 1'],
    [`query IT\n${PAIRS}\n----\n9 <slt:ignore>\n`, '11 x', '10 a', '\n# Kept too.'],
    [`query IT\n${PAIRS}\n----\n9\nb\n`, '7', '10\na', ''],
    [`query IT\n${PAIRS}`, '', '\n----\n9 b\n10 a', ''],
    [`hash-threshold 3\nquery IT\n${PAIRS}\n----`, '', `\n${HASH}`, '\n'],
  ];
  const [before, after] = [1, 2].map((at) =>
    `\uFEFF${records.map((parts) => parts[0] + parts[at] + parts[3]).join('\n\n')}`.replaceAll('\n', '\r\n'),
  );
  const file = fileOf(before);
  expect((await run('--rewrite', file)).status).toBe(0);
  expect(readFileSync(file, 'utf8')).toBe(after);
  expect((await run(file)).stdout).toContain('5 passed, 0 failed');
});

test('SET and USE last for one file, whose database is dropped even after a failure', async () => {
  await grebe(['sql', `--url=${server.url}`, '-e', 'CREATE DATABASE mine; CREATE TABLE mine.kept (n INT)']);
  const sort = `${PAIRS} ORDER BY s`;
  const file = fileOf(
    [
      'statement ok\nCREATE TABLE t (n INT)',
      `statement ok\n${sort}`,
      'statement ok\nUSE mine',
      'statement ok\nSET exec_mem_limit = 1',
      `statement error LIMIT_EXCEEDED\n${sort}`,
      'query T\nSHOW TABLES\n----\nkept',
      'statement ok\nnonsense',
    ].join('\n\n'),
  );
  expect((await run(file, file)).stdout).toContain('12 passed, 2 failed');
  expect(readdirSync(warehouse)).toEqual(['mine.db']);
});

test('a path that holds no tests is an error, not a pass', async () => {
  expect(await run(warehouse)).toMatchObject({ status: 1, stderr: expect.stringContaining('holds no .slt') });
});
