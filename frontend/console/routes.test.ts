import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { GrebeError } from '../../core/errors.ts';
import { createServer } from '../../core/http/server.ts';
import { consoleRoutes } from './routes.ts';

const authenticate = () => Promise.reject(new GrebeError('UNAUTHENTICATED', 'Log in.'));
const server = createServer({}, { requireReady: async () => {}, authenticate, gauges: {} });
server.register(consoleRoutes);

test('the page needs no login, and may load nothing from elsewhere', async () => {
  const [first, second] = [await server.inject('/'), await server.inject('/')];
  const policy = first.headers['content-security-policy'];
  expect(policy).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(policy).not.toMatch(/unsafe|\*|https?:|data:/);
  const [, nonce] = /'nonce-(.+?)'/.exec(policy);
  expect(first.body).toContain(`nonce="${nonce}"`);
  expect(second.body).not.toContain(nonce);
  for (const [, path] of first.body.matchAll(/(?:href|src)="(.+?)"/g))
    expect((await server.inject(`/${path}`)).statusCode).toBe(200);
});

test('only its own files are served, and an unchanged one is not sent again', async () => {
  for (const name of ['index.html', '..%2Fkernels.wasm', 'constructor'])
    expect((await server.inject(`/console/${name}`)).statusCode).toBe(404);
  const { etag } = (await server.inject('/console/main.js')).headers;
  const again = (path) => server.inject({ path, headers: { 'if-none-match': etag } });
  expect([(await again('/console/main.js')).statusCode, (await again('/console/main.css')).statusCode]).toEqual([
    304, 200,
  ]);
});

test("a refusal does not open the browser's own login dialog over the page", async () => {
  const reply = await server.inject({ path: '/metrics', headers: { 'x-requested-with': 'fetch' } });
  expect([reply.statusCode, reply.headers['www-authenticate']]).toEqual([401, undefined]);
});

test.each(['@codemirror/view', '@lezer/lr', 'style-mod'])('the licence of %s ships', async (name) => {
  const licence = readFileSync(`node_modules/${name}/LICENSE`, 'utf8').trim();
  const credit = (await server.inject('/console/licences.txt')).body
    .split(/^-+\n/m)
    .find((each) => each.startsWith(`${name} `));
  expect(credit).toContain(licence);
});
