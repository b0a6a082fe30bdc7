import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { Client } from '../../../deploy/bench/client.ts';
import { Cluster, scratchWarehouse } from '../../cluster.testing.ts';
import { open } from '../../mysql.testing.ts';
import { until } from '../../nodes.ts';
import { REPOSITORY, run } from '../setup.ts';
import { buildImage, Hosts } from './hosts.testing.ts';
import { condaPrograms, pythonPrograms } from './programs.ts';

const folder = scratchWarehouse();
const DEPLOY = join(REPOSITORY, 'deploy');
const MANIFESTS = readdirSync(join(DEPLOY, 'kubernetes')).flatMap((name) =>
  name === 'kustomization.yaml' ? [] : join(DEPLOY, 'kubernetes', name),
);
const SECRETS = {
  STORE_SECRET: 'dummy-store-secret',
  GREBE_CLUSTER_SECRET: 'dummy-cluster-secret',
  GREBE_ADMIN_PASSWORD: 'dummy-password',
};

test("the manifests satisfy Kubernetes' schemas", async () => {
  const validate = join(await pythonPrograms('validators'), 'kubernetes-validate');
  await run(validate, ['--strict', ...MANIFESTS]);
  writeFileSync(join(folder, 'typo.yaml'), readFileSync(MANIFESTS[0], 'utf8').replace('replicas', 'replica'));
  await expect(run(validate, ['--strict', join(folder, 'typo.yaml')])).rejects.toThrow('replica');
});

test('the OpenAPI description is valid, and real replies satisfy it', async () => {
  const programs = await pythonPrograms('validators');
  const cluster = await Cluster.start(folder);
  const post = async (path, body, headers) =>
    (await fetch(cluster.url + path, { method: 'POST', body, headers })).json();
  const replies = [
    ['Result', await cluster.sql('CREATE TABLE t (id INT)')],
    ['Loaded', await post('/v1/tables/default/t/load', 'id\n1', { 'content-type': 'text/csv' })],
    ['Result', await cluster.sql('SELECT * FROM t')],
    ['Result', await cluster.sql('SET ivf_nprobe = 2')],
    ['Failure', await post('/v1/sql', '{"sql": "SELEC"}')],
  ];
  const description = await (await fetch(`${cluster.url}/openapi.json`)).json();
  await cluster.close();
  const check = `import json, sys, jsonschema, openapi_spec_validator
description, replies = json.loads(sys.argv[1])
openapi_spec_validator.validate(description)
for name, reply in replies: jsonschema.validate(reply, {**description, '$ref': '#/components/schemas/' + name})
print(len(replies))`;
  expect(await run(join(programs, 'python'), ['-c', check, JSON.stringify([description, replies])])).toBe('5\n');
});

// conda-forge has SeaweedFS for no other CPU.
describe.skipIf(process.arch !== 'x64')('as local processes', () => {
  let [hosts, services] = [];
  const clients = [];

  beforeAll(async () => {
    const programs = await condaPrograms('compose', 'seaweedfs=4.18', 'docker-compose', 'nodejs=24');
    const image = buildImage(folder, (base) => (base === 'node:24-slim' ? programs : expect.unreachable(base)));
    hosts = new Hosts(folder, image, programs);
    const args = ['--file', join(DEPLOY, 'compose.yaml'), '--profile', 'bench', 'config', '--format', 'json'];
    const config = (env) =>
      execFileSync(join(programs, 'docker-compose'), ['--env-file', '/dev/null', ...args], { env, stdio: 'pipe' });
    expect(() => config({})).toThrow('deploy/.env');
    ({ services } = JSON.parse(config(SECRETS)));
  });
  afterAll(() => Promise.all([hosts?.close(), ...clients.map((client) => client.close())]));

  function adminOf({ address }) {
    clients.push(new Client(new URL(`http://admin:${SECRETS.GREBE_ADMIN_PASSWORD}@${address}:8030`)));
    return clients.at(-1);
  }

  function mysqlAdminOf({ address: host }, mysqlPort) {
    const password = SECRETS.GREBE_ADMIN_PASSWORD;
    return open({ mysqlPort }, { host, user: 'admin', password, allowPublicKeyRetrieval: true });
  }

  async function startService(name, more = {}) {
    const { entrypoint, command, environment, volumes = [], working_dir: cwd, healthcheck, build } = services[name];
    const started = hosts.start(name, {
      command: [...(entrypoint ?? hosts.image.entrypoint), ...command],
      environment: { ...environment, ...more },
      volumes: volumes.map(({ target }) => target),
      cwd,
      isGrebe: build !== undefined,
    });
    const outcome = healthcheck && until(async () => (await started.run(healthcheck.test.slice(1)).ended).status === 0);
    const ended = await Promise.race(outcome ? [started.ended, outcome] : [started.ended]);
    if (ended !== true) expect(ended, name).toMatchObject({ status: healthcheck ? 'running' : 0 });
    return { ...started, output: ended.output };
  }

  test('the image holds no tool for building, and does not run as root', () => {
    expect(
      ['typescript', 'vitest', 'fastify'].map((name) => existsSync(join(hosts.image.cwd, 'node_modules', name))),
    ).toEqual([false, false, true]);
    expect(hosts.image.user).toMatch(/^[1-9]\d*:/);
  });

  test('the Compose services come up, run a benchmark, and scale out and in', async () => {
    await startService('store');
    await startService('bucket');
    await startService('bucket');
    const backends = await Promise.all(
      Array.from({ length: services.backend.deploy.replicas }, () => startService('backend')),
    );
    const frontend = await startService('frontend');
    const client = adminOf(frontend);
    expect(await (await mysqlAdminOf(frontend, services.frontend.ports[1].target)).value('SELECT 1')).toBe(1);
    const bench = await startService('bench', {
      GREBE_ROWS: '5000',
      GREBE_QUERIES: '20',
      GREBE_K: '10',
      GREBE_ROUNDS: '1',
    });
    expect(bench.output).toMatch(/Recall +\| Median ms/);
    expect(readdirSync(bench.mounts['/app/results'])).toContain('report.html');

    const alive = async () => (await client.json({ sql: 'SHOW BACKENDS' })).rows.map((row) => row[2]).join();
    expect(await alive()).toBe('true,true,true');
    await startService('backend');
    await until(async () => (await alive()) === 'true,true,true,true');
    backends[0].child.kill();
    hosts.addresses.backend.shift();
    await startService('bucket');
    await until(async () => (await alive()) === 'true,true,true');
  });

  test("the pods' commands serve queries, given the Compose file's store", async () => {
    const objects = MANIFESTS.flatMap((file) =>
      parseAllDocuments(readFileSync(file, 'utf8')).map((each) => each.toJS()),
    );
    const store = Object.entries(services.backend.environment).filter(([name]) => /^AWS_|WAREHOUSE/.test(name));
    const environment = {
      ...objects.find(({ kind }) => kind === 'ConfigMap').data,
      ...SECRETS,
      ...Object.fromEntries(store),
    };
    const pods = objects.flatMap(({ metadata, spec }) => {
      const [container] = spec?.template?.spec.containers ?? [];
      if (!container) return [];
      const volumes = container.volumeMounts?.map(({ mountPath }) => mountPath);
      const command = [...hosts.image.entrypoint, ...container.args];
      return { ...hosts.start(metadata.name, { command, environment, volumes, isGrebe: true }), container };
    });
    for (const { address, container } of pods) {
      for (const { httpGet } of [container.livenessProbe, container.readinessProbe])
        await until(
          async () => (await fetch(`http://${address}:${container.ports[0].containerPort}${httpGet.path}`)).ok,
        );
    }
    const frontend = pods.find(({ container }) => container.name === 'frontend');
    const client = adminOf(frontend);
    await client.json({ sql: 'CREATE TABLE t AS SELECT 7 AS id' });
    expect(await client.ids({ sql: 'SELECT id FROM t' })).toEqual([7]);
    const { containerPort } = frontend.container.ports.find(({ name }) => name === 'mysql');
    expect(await (await mysqlAdminOf(frontend, containerPort)).value('SELECT id FROM t')).toBe(7);
  });
});
