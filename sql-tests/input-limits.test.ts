import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { GiB, KiB, LIMITS, MiB } from '../core/limits.ts';
import { Cluster, scratchWarehouse } from './cluster.testing.ts';
import { open } from './mysql.testing.ts';
import { Nodes } from './nodes.ts';

test('docs/limits.md has every limit, with its value', () => {
  const page = readFileSync(new URL('../docs/limits.md', import.meta.url), 'utf8');
  const rows = [...page.matchAll(/^\| `(\w+)` +\| ([\d,]+) (\w*)/gm)];
  const units = { '': 1, KiB, MiB, GiB };
  const documented = rows.map(([, name, digits, unit]) => [name, Number(digits.replaceAll(',', '')) * units[unit]]);
  expect(documented.sort()).toEqual(Object.entries(LIMITS).sort());
});

// The server's heap is capped, so building what it should have refused ends the process.
const nodes = new Nodes(scratchWarehouse());
let [node, server] = [];
beforeAll(async () => {
  node = await nodes.start('serve', ['--threads=1', '--mysql-port=0'], { NODE_OPTIONS: '--max-old-space-size=256' });
  server = new Cluster(node, 'default');
  await server.sql('CREATE TABLE t (s STRING, v ARRAY<FLOAT>)');
});
afterAll(() => nodes.close());

/** As many repeats as fit in a request. */
const filling = (text) => text.repeat(Math.floor((LIMITS.requestBytes - KiB) / text.length));
const nested = (open, core, close, depth) => open.repeat(depth) + core + close.repeat(depth);
const refusal = (text) => ({ code: 'LIMIT_EXCEEDED', message: expect.stringMatching(text) });

test.each([
  ['a long body', () => `SELECT '${'x'.repeat(2 * LIMITS.requestBytes)}'`, /16 MiB/],
  ['a long IN list', () => `SELECT 1 IN (${filling('1,')}1)`, /1,000,000/],
  ['many statements', () => filling('(;'), /1,000,000/],
  ['many columns', () => `SELECT ${'1,'.repeat(400_000)}1`, /100,000/],
  ['deep parentheses', () => `SELECT ${nested('(', '1', ')', 40_000)}`, /200 deep/],
  ['deep arrays', () => `SELECT ${nested('[', '1', ']', 40_000)}`, /200 deep/],
  ['a deep type', () => `CREATE TABLE u (a ${nested('ARRAY<', 'INT', '>', 40_000)})`, /200 deep/],
  ['a long chain', () => `SELECT ${'1 + '.repeat(10_000)}1`, /500 levels/],
  ['deep queries', () => nested('SELECT * FROM (', 'SELECT 1', ') x', 150), /64 deep/],
  ['many tables', () => `SELECT 1 FROM t${', t'.repeat(5000)}`, /500 tables/],
  ['a long vector', () => `SELECT l2_distance(v, [${filling('1,')}1]) FROM t`, /65536/],
  ['a long result of a function', () => "SELECT repeat('xx', 1000000000)", /256 MiB/],
])('%s: refused', async (_, sql, message) => {
  expect(await server.failure(sql())).toMatchObject(refusal(message));
});

test.each([
  ['a long vector', () => `[${filling('1,')}1]`],
  ['deep arrays', () => nested('[', '1', ']', 4_000_000)],
  ['many arrays', () => `[${filling('[],')}[]]`],
  ['many objects', () => `[${filling('{},')}{}]`],
  ['many parameters', () => `${filling('1,')}1`],
])('%s as a parameter: refused', async (_, params) => {
  const body = `{"sql": "SELECT l2_distance(v, ?) FROM t", "params": [${params()}]}`;
  const response = await fetch(`${server.url}/v1/sql`, { method: 'POST', body });
  expect([response.status, (await response.json()).error.message.length < 500]).toEqual([400, true]);
});

test.each([
  ['application/x-ndjson', '{"s": "'],
  ['text/csv', 's\n"'],
])('a row of %s that does not end is refused', async (type, start) => {
  const body = Buffer.alloc(LIMITS.loadedRowBytes + 16 * MiB, 'x');
  body.write(start);
  const request = { method: 'POST', headers: { 'content-type': type }, body };
  const { error } = await (await fetch(`${server.url}/v1/tables/default/t/load`, request)).json();
  expect(error).toMatchObject(refusal(/64 MiB/));
});

test('over MySQL, a statement of the largest packet is refused as over HTTP', async () => {
  const client = await open(node);
  const count = LIMITS.mysqlPacketBytes / 2 - KiB;
  await expect(client.rows(`SELECT 1 IN (${'1,'.repeat(count)}1)`)).rejects.toThrow('1,000,000');
  await expect(client.rows(`SELECT l2_distance(v, [${'1,'.repeat(count)}1]) FROM t`)).rejects.toThrow('1,000,000');
  await expect(client.prepare(`SELECT 1 IN (${'?,'.repeat(LIMITS.preparedParameters)}?)`)).rejects.toThrow('65,535');
  await expect(client.rows(`SET @a = repeat('x', ${LIMITS.userVariableBytes})`)).rejects.toThrow('4 MiB');
  expect(await client.value('SELECT 1')).toBe(1);
});

test('a string of ten million escapes is within the limits', async () => {
  const client = await open(node);
  expect(await client.value(`SELECT length('${'\\0'.repeat(10_000_000)}') AS n`)).toBe(10_000_000);
});
