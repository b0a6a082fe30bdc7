import { once } from 'node:events';
import { connect } from 'node:net';
import Fastify from 'fastify';
import { Client } from 'undici';
import { expect, onTestFinished, test, vi } from 'vitest';
import { limitConnections } from './connections.ts';

async function serverForTwo() {
  const server = Fastify({ forceCloseConnections: true });
  limitConnections(server, 2);
  for (const path of ['/work', '/healthz']) server.get(path, () => 'done');
  onTestFinished(() => server.close());
  return new URL(await server.listen({ host: '127.0.0.1', port: 0 }));
}

async function get(client, path) {
  const { statusCode, headers, body } = await client.request({ method: 'GET', path });
  return [statusCode, headers.connection, await body.text()];
}

test('a connection past the limit is refused by name, until another closes', async () => {
  const url = await serverForTwo();
  const clients = [1, 2, 3].map(() => new Client(url));
  const served = [200, 'keep-alive', 'done'];
  for (const at of [0, 1, 0]) expect(await get(clients[at], '/work')).toEqual(served);
  expect(await get(clients[2], '/work')).toEqual([429, 'close', expect.stringContaining('has its 2 connections')]);
  expect(await get(clients[2], '/healthz')).toEqual([200, 'close', 'done']);
  await clients[0].close();
  await vi.waitFor(async () => expect(await get(clients[2], '/work')).toEqual(served), 10_000);
});

test('silent connections past twice the limit are dropped', async () => {
  const { port } = await serverForTwo();
  const sockets = [];
  for (let count = 0; count < 5; count++) {
    sockets.push(connect(Number(port), '127.0.0.1').on('error', () => {}));
    await once(sockets.at(-1), 'connect');
  }
  await once(sockets[4].resume(), 'close');
  expect(sockets.map((socket) => socket.destroyed)).toEqual([false, false, false, false, true]);
});
