import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { GrebeError } from '../core/errors.ts';

export type NodeProcess = Readonly<{ url: URL; mysqlPort?: number; child: ChildProcess }>;

type Ports = Readonly<{ url: string; mysqlPort?: number }>;

/** `log` says where its standard error goes. */
export type Surroundings = Readonly<{ env?: NodeJS.ProcessEnv; log?: 'inherit' | 'pipe' | 'ignore' }>;

/** Starts a `grebe` server as a child process and waits until it listens. The child ends when this process does. */
export function startNode(
  args: readonly string[],
  { env = process.env, log = 'inherit' }: Surroundings = {},
): Promise<NodeProcess> {
  const child = fork(createRequire(import.meta.url).resolve('#grebe'), args, {
    env,
    execArgv: [],
    stdio: ['ignore', 'ignore', log, 'ipc'],
  });
  return new Promise((resolve, reject) => {
    child.once('message', ({ url, mysqlPort }: Ports) => resolve({ url: new URL(url), mysqlPort, child }));
    child.once('error', reject);
    child.once('exit', (status) => {
      reject(
        new GrebeError(
          'BACKEND_UNAVAILABLE',
          `grebe ${args[0]} ended with status ${status} before it was ready. Its message is above.`,
        ),
      );
    });
  });
}

/** The child's side of `startNode`; nothing happens in a process that was started otherwise. */
export function reportToParent(url: string, mysqlPort?: number): void {
  process.send?.({ url, mysqlPort } satisfies Ports);
  process.once('disconnect', () => process.exit());
}
