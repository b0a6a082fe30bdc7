import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY } from '../setup.ts';

// What stands in for a container engine: a folder for each stage of the image, and an address on loopback for each host.

/** Runs the Dockerfile's steps on the files that git tracks. `programs` must hold the Node that it names. */
export function buildImage(folder, programsFor) {
  const context = join(folder, 'context');
  const listed = execFileSync('git', ['ls-files', '-zco', '--exclude-standard'], { cwd: REPOSITORY, encoding: 'utf8' });
  for (const file of listed.split('\0').filter(Boolean)) cpSync(join(REPOSITORY, file), join(context, file));
  const roots = {};
  const image = { env: {} };
  for (const line of readFileSync(join(REPOSITORY, 'deploy/Dockerfile'), 'utf8').split('\n')) {
    const [step, ...words] = line.split(' ');
    if (step === 'FROM') {
      image.root = join(folder, words[2] ?? 'image');
      roots[words[2]] = image.root;
      image.path = `${programsFor(words[0])}:${process.env.PATH}`;
    } else if (step === 'WORKDIR') {
      image.cwd = join(image.root, words[0]);
      mkdirSync(image.cwd, { recursive: true });
    } else if (step === 'COPY') {
      const from = words[0].startsWith('--from=') ? roots[words.shift().slice('--from='.length)] : context;
      const target = words.pop();
      for (const source of words)
        execFileSync('sh', ['-c', 'mkdir -p "$(dirname "$2")" && cp -a "$1" "$2"', '-', `${from}/${source}`, target], {
          cwd: image.cwd,
        });
    } else if (step === 'RUN') {
      // Only root may give files away.
      const command = words.join(' ').replace(/chown \S+/, (chown) => (process.getuid() === 0 ? chown : 'ls'));
      execFileSync('sh', ['-c', command], { cwd: image.cwd, env: { ...process.env, PATH: image.path }, stdio: 'pipe' });
    } else if (step === 'ENV') Object.assign(image.env, Object.fromEntries([words[0].split('=')]));
    else if (step === 'ENTRYPOINT') image.entrypoint = JSON.parse(words.join(' '));
    else if (step === 'USER') image.user = words[0];
    else if (!['', '#', 'EXPOSE', 'CMD'].includes(step)) throw new Error(`This stand-in does not know ${step}`);
  }
  return image;
}

/** Makes Node resolve the services' names, which it reads anew each time. */
const RESOLVER = `
const dns = require('node:dns');
const find = (name, all) => {
  const known = JSON.parse(require('node:fs').readFileSync(process.env.HOSTS_FILE, 'utf8'))[name];
  const found = known?.map((address) => ({ address, family: 4 }));
  return all ? found : found?.[0];
};
const [lookup, promised] = [dns.lookup, dns.promises.lookup];
dns.promises.lookup = async (name, options) => find(name, options?.all) ?? promised(name, options);
dns.lookup = (name, options, done) => {
  const found = find(name, options?.all);
  if (!found) lookup(name, options, done);
  else process.nextTick(done, null, found.address ?? found, found.family);
};`;

export class Hosts {
  addresses = {};
  #children = [];
  #next = 1;

  constructor(folder, image, programs) {
    Object.assign(this, { folder, image, programs });
    writeFileSync(join(folder, 'resolver.cjs'), RESOLVER);
  }

  /** Starts a container's command on an address of its own. Its volumes and the image's files get local folders. */
  start(name, { command, environment, volumes = [], cwd, isGrebe }) {
    const address = `127.83.${process.pid % 256}.${this.#next++}`;
    this.addresses[name] = [...(this.addresses[name] ?? []), address];
    writeFileSync(join(this.folder, 'hosts.json'), JSON.stringify(this.addresses));
    const mounts = volumes.map((volume) => [volume, join(this.folder, address, volume)]);
    for (const [, local] of mounts) mkdirSync(local, { recursive: true });
    const localized = (text) => {
      const mount = mounts.find(([volume]) => text.includes(volume));
      const here = (mount ? text.replace(...mount) : text.replace(/^\/app\//, `${this.image.cwd}/`)).replace(
        /0\.0\.0\.0|127\.0\.0\.1/,
        address,
      );
      return isGrebe ? here : here.replace(/(?<=[=/])store\b/g, this.addresses.store?.[0]);
    };
    const env = {
      ...this.image.env,
      ...Object.fromEntries(Object.entries(environment ?? {}).map(([key, value]) => [key, localized(value)])),
      PATH: `${this.programs}:${this.image.path}`,
      HOME: this.folder,
      HOSTS_FILE: join(this.folder, 'hosts.json'),
      NODE_OPTIONS: `--require ${join(this.folder, 'resolver.cjs')}`,
    };
    const run = ([program, ...args]) => {
      const child = spawn(program, args.map(localized), { env, cwd: cwd ? localized(cwd) : this.image.cwd });
      let output = '';
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
      const ended = once(child, 'close').then(([status]) => ({ status, output }));
      this.#children.push({ child, ended });
      return { child, ended };
    };
    return { ...run(command), address, run, mounts: Object.fromEntries(mounts) };
  }

  async close() {
    for (const { child } of this.#children) child.kill('SIGKILL');
    await Promise.all(this.#children.map(({ ended }) => ended));
  }
}
