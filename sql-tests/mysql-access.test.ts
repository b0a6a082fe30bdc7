import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { accountLine, passwordVerifier, tokenVerifier } from '../frontend/access/credentials.ts';
import { scratchWarehouse } from './cluster.testing.ts';
import { grebe } from './command.testing.ts';
import { open, RawClient } from './mysql.testing.ts';
import { Nodes, until } from './nodes.ts';

const warehouse = scratchWarehouse();
const users = join(scratchWarehouse(), 'users');
const nodes = new Nodes(warehouse);
const READER = { user: 'reader', password: 'pä:ss w%rd, longer than the nonce', allowPublicKeyRetrieval: true };
const ROBOT = { user: 'robot', password: 'grebe_token', allowPublicKeyRetrieval: true };
const FLAGS = ['--mysql-port=0', '--threads=1', `--users=${users}`];
let [server, readerLine] = [];

function saveUsers(robotRole) {
  const robot = robotRole && accountLine({ name: 'robot', role: robotRole, verifier: tokenVerifier(ROBOT.password) });
  writeFileSync(users, [readerLine, robot].join('\n'));
}

beforeAll(async () => {
  readerLine = accountLine({ name: 'reader', role: 'read', verifier: await passwordVerifier(READER.password) });
  saveUsers('write');
  server = await nodes.start('serve', [...FLAGS, '--max-connections=4'], { GREBE_LOG_LEVEL: 'debug' });
});
afterAll(() => nodes.close());

test('a password or a token logs in, with its role', async () => {
  const [reader, robot] = [await open(server, READER), await open(server, ROBOT)];
  await robot.query('CREATE TABLE t (n INT)');
  await expect(reader.query('INSERT INTO t VALUES (1)')).rejects.toMatchObject({ errno: 1227 });
  expect((await reader.rows('SHOW PROCESSLIST')).map((row) => row[1])).toEqual(['reader']);
  await expect(reader.query(`KILL ${robot.threadId}`)).rejects.toThrow('NOT_FOUND');
  await reader.changeUser(ROBOT);
  expect(await reader.rows('INSERT INTO t VALUES (1)')).toMatchObject({ affectedRows: 1 });
  await expect(robot.changeUser({ ...READER, password: 'wrong' })).rejects.toMatchObject({ errno: 1045 });
  expect(JSON.stringify(server.log)).not.toMatch(/longer than|grebe_token/);
});

test.each([{ password: '' }, { password: ROBOT.password }, { user: 'root' }])('%j is refused', async (wrong) => {
  await expect(open(server, { ...READER, ...wrong })).rejects.toMatchObject({ code: 'ER_ACCESS_DENIED_ERROR' });
});

test('a client that begins with another plugin is switched, and a clear password is not taken without TLS', async () => {
  const raw = await new RawClient(server).answerGreeting('robot', Buffer.alloc(20));
  expect(String(await raw.read())).toContain('caching_sha2_password');
  raw.send(3, Buffer.alloc(32));
  expect([...(await raw.read())]).toEqual([1, 4]);
  raw.send(5, `${ROBOT.password}\0`);
  expect(await raw.errorNumber()).toBe(1045);
});

test('connections are limited, and one that ends makes room', async () => {
  const opened = [];
  while (opened.length < 4) opened.push(await until(() => open(server, ROBOT)));
  await expect(open(server, ROBOT)).rejects.toMatchObject({ code: 'ER_CON_COUNT_ERROR' });
  await opened[0].end();
  await until(() => open(server, ROBOT));
});

test('a port that is taken stops the server from starting', async () => {
  const flags = [`--warehouse=${warehouse}`, '--port=0', `--mysql-port=${server.mysqlPort}`];
  expect(await grebe(['serve', ...flags])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('--mysql-port'),
  });
});

describe.skipIf(spawnSync('openssl', ['version']).status !== 0)('with a certificate', () => {
  test('only TLS connections are taken', async () => {
    const [cert, key] = ['cert', 'key'].map((name) => `${users}-${name}.pem`);
    spawnSync('openssl', [
      ...'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost'.split(' '),
      '-keyout',
      key,
      '-out',
      cert,
    ]);
    const secure = await nodes.start('serve', [...FLAGS, `--tls-cert=${cert}`, `--tls-key=${key}`]);
    const client = await open(secure, { ...READER, allowPublicKeyRetrieval: false, ssl: { ca: readFileSync(cert) } });
    expect(await client.value("SELECT repeat('x', 3000000)")).toHaveLength(3_000_000);
    await expect(open(secure, READER)).rejects.toMatchObject({ errno: 3159 });
  });
});

test('a change of the users reaches connections that are open', async () => {
  const robot = await until(() => open(server, ROBOT));
  saveUsers('read');
  await until(async () => (await robot.value('SHOW GRANTS')).startsWith('GRANT read'));
  await expect(robot.query('DELETE FROM t')).rejects.toMatchObject({ errno: 1227 });
  saveUsers(null);
  await until(() =>
    robot.query('SELECT 1').then(
      () => false,
      ({ errno }) => errno === 1045,
    ),
  );
});
