import { request } from 'undici';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { scratchWarehouse } from './cluster.testing.ts';
import { grebe } from './command.testing.ts';
import { Nodes, until } from './nodes.ts';

const warehouse = scratchWarehouse();
const nodes = new Nodes(warehouse);
/** 100 MB, far more than a socket buffers. */
const EXPORT = "SELECT n, repeat('x', 1000) FROM numbers";
/** Minutes of work for a backend's thread. */
const ENDLESS = 'SELECT count(*) FROM numbers a JOIN numbers b ON a.n * b.n % 7 > 7';
/** And for the frontend's. */
const ENDLESS_HERE = ENDLESS.replace('JOIN', 'FULL JOIN');
let [backend, frontend, client] = [];

beforeAll(async () => {
  const input = `n\n${Array.from({ length: 100_000 }, (_, n) => n).join('\n')}`;
  await grebe(['sql', `--warehouse=${warehouse}`, '-e', 'CREATE TABLE numbers (n INT)']);
  await grebe(['import', `--warehouse=${warehouse}`, '--table=default.numbers', '--format=csv', '-'], { input });
  [backend] = await nodes.backends(1);
  frontend = await nodes.frontend([backend], ['--max-running=1', '--max-queued=1']);
  client = nodes.client(frontend);
});
afterAll(() => nodes.close());

/** Starts a statement whose reply nobody reads. */
function begin(sql, settings = {}, { url } = frontend) {
  const hangUp = new AbortController();
  const reply = request(new URL('/v1/sql', url), {
    method: 'POST',
    body: JSON.stringify({ sql, settings }),
    signal: hangUp.signal,
  });
  reply.then(({ body }) => body.on('error', () => {})).catch(() => {});
  onTestFinished(() => hangUp.abort());
  return { reply, hangUp, error: async () => (await (await reply).body.json()).error };
}
async function show(what, through = client) {
  const { columns, rows } = await through.json({ sql: `SHOW ${what}` });
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, at) => [name, row[at]])));
}
const processes = (count) => until(() => show('PROCESSLIST').then((found) => found.length === count && found));
const tasks = async () => (await (await fetch(new URL('/internal/v1/status', backend.url))).json()).tasks;

test.each([
  ['its Id', ({ Id }) => `KILL ${Id}`],
  ['its QueryId', ({ QueryId }) => `KILL QUERY '${QueryId}'`],
])("killing a query by %s frees the backend's thread", async (_, statement) => {
  const endless = begin(ENDLESS);
  await until(async () => (await tasks()) > 0);
  const [process] = await processes(1);
  expect(process).toMatchObject({ User: 'root', State: 'running', Info: ENDLESS });
  await client.json({ sql: statement(process) });
  expect(await endless.error()).toMatchObject({
    code: 'CANCELLED',
    message: expect.stringContaining('killed by root'),
  });
  await until(async () => (await tasks()) === 0);
  await expect(client.json({ sql: statement(process) })).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('a small query passes an export or a long task that has the only slot and the only thread', async () => {
  for (const sql of [EXPORT, ENDLESS, ENDLESS_HERE]) {
    const { hangUp } = begin(sql);
    await processes(1);
    expect(await client.ids({ sql: 'SELECT n FROM numbers WHERE n = 7' })).toEqual([7]);
    await processes(1);
    hangUp.abort();
    await processes(0);
  }
});

test('a full queue answers 429, and a queued statement runs, or times out, in its turn', async () => {
  const exports = [begin(EXPORT), begin(EXPORT)];
  await Promise.all(exports.map(({ reply }) => reply));
  expect(await begin('SELECT 1', { query_timeout: 0.05 }).error()).toMatchObject({ code: 'QUERY_TIMEOUT' });
  const queued = begin('SELECT 2');
  expect((await processes(3))[2].State).toBe('queued');
  expect(await begin('SELECT 3').reply).toMatchObject({ statusCode: 429, headers: { 'retry-after': '1' } });
  expect(await client.metric('grebe_statements_refused_total')).toBe(1);
  for (const { hangUp } of exports) hangUp.abort();
  expect((await (await queued.reply).body.json()).rows).toEqual([[2]]);
});

test('a client that stops reading loses its place at the timeout, and its reply is cut', async () => {
  const { body } = await begin(EXPORT, { query_timeout: 3 }).reply;
  await processes(0);
  await expect(body.text()).rejects.toThrow();
});

test('operators share exec_mem_limit, queries share the memory of the process, and all of it comes back', async () => {
  const small = await nodes.frontend([backend], ['--memory=350MiB']);
  const through = nodes.client(small);
  await client.json({ sql: "CREATE TABLE texts AS SELECT n, concat(n, repeat('x', 400)) AS s FROM numbers" });
  const sorted = 'SELECT s FROM texts ORDER BY s DESC';
  const twice = `SELECT s FROM (${sorted} LIMIT 100000) t ORDER BY s`;
  const settings = { exec_mem_limit: '50MiB' };
  expect(await through.stream({ sql: sorted, settings })).toBe(100_000);
  expect(await begin(twice, settings, small).error()).toMatchObject({
    message: expect.stringContaining('exec_mem_limit'),
  });
  expect(await begin(twice, {}, small).error()).toMatchObject({
    code: 'LIMIT_EXCEEDED',
    message: expect.stringContaining('--memory'),
  });
  const holder = begin(sorted, {}, small);
  await holder.reply;
  expect((await show('PROCESSLIST', through))[0].MemoryBytes).toBeGreaterThan(40e6);
  expect(await begin(sorted, {}, small).error()).toMatchObject({ code: 'SERVER_BUSY' });
  holder.hangUp.abort();
  await until(async () => (await through.metric('grebe_query_memory_bytes')) === 0);
});

test('SHOW BACKENDS gives what the last health check found', async () => {
  expect(await show('BACKENDS')).toMatchObject([{ Backend: backend.url.origin, Alive: true, Threads: 1, ErrMsg: '' }]);
});
