import { availableParallelism } from 'node:os';
import type { FastifyInstance } from 'fastify';
import { backendServer } from '../../backend/server.ts';
import { listen } from '../../core/http/server.ts';
import { RemoteBackend } from '../../frontend/cluster/remote-backend.ts';
import { Engine } from '../../frontend/engine.ts';
import { frontendServer } from '../../frontend/server.ts';
import { openStorage } from '../../lake-reader/storage/open.ts';
import { embeddedEngine, localBackend, type NodeOptions } from '../embedded.ts';
import { reportToParent, startNode } from '../node-process.ts';

type Port = Readonly<{ port: number }>;

export async function serve(options: NodeOptions & Port & Readonly<{ backends: number }>): Promise<string> {
  if (options.backends === 0) return run('frontend', frontendServer(embeddedEngine(options)), options.port);
  const threads = options.threads ?? Math.ceil(availableParallelism() / options.backends);
  const args = ['backend', `--warehouse=${options.warehouse}`, `--memory=${options.memory}`, `--threads=${threads}`];
  args.push(...(options.allowWarehouse ?? []).map((directory) => `--allow-warehouse=${directory}`));
  const urls = await Promise.all(Array.from({ length: options.backends }, () => keepRunning(args, '0')));
  return frontend({ ...options, backend: urls });
}

/** Starts a backend, and starts it again on the same port whenever it ends. */
async function keepRunning(args: readonly string[], port: string): Promise<URL> {
  const { url, child } = await startNode([...args, `--port=${port}`]);
  child.once('exit', (status, signal) => {
    console.error(`The backend at ${url.origin} ended (${signal ?? status}); starting it again.`);
    keepRunning(args, url.port).catch((error) => console.error(error.message));
  });
  return url;
}

export function frontend(
  options: Port & Pick<NodeOptions, 'warehouse' | 'allowWarehouse'> & Readonly<{ backend: readonly URL[] }>,
): Promise<string> {
  const backends = [...new Set(options.backend.map((url) => url.origin))].map(
    (origin) => new RemoteBackend(new URL(origin)),
  );
  return run(
    'frontend',
    frontendServer(new Engine(openStorage(options.warehouse), backends, options.allowWarehouse)),
    options.port,
  );
}

export function backend(options: NodeOptions & Port): Promise<string> {
  return run('backend', backendServer(localBackend(options)), options.port);
}

async function run(role: string, server: FastifyInstance, port: number): Promise<string> {
  const url = await listen(server, port);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit());
  reportToParent(url);
  console.log(`Grebe ${role} listening on ${url}`);
  return url;
}
