import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '../deploy/bench/client.ts';
import { type NodeProcess, startNode } from '../deploy/node-process.ts';

/** A server with all that it has logged. */
export type LoggedNode = NodeProcess &
  Readonly<{ log: Record<string, unknown>[]; stop(signal?: NodeJS.Signals): Promise<void> }>;

/** Servers on one warehouse that are started and stopped one by one. */
export class Nodes {
  readonly #warehouse: string;
  readonly #running = new Set<LoggedNode>();
  readonly #clients: Client[] = [];

  constructor(warehouse: string) {
    this.#warehouse = warehouse;
  }

  /** A later flag beats an earlier one, so `flags` may name a port. */
  async start(command: string, flags: readonly string[] = [], env: NodeJS.ProcessEnv = {}): Promise<LoggedNode> {
    const args = [command, `--warehouse=${this.#warehouse}`, '--port=0', ...flags];
    const started = await startNode(args, { env: { ...process.env, ...env }, log: 'pipe' });
    const ended = once(started.child, 'exit');
    const stop = async (signal: NodeJS.Signals = 'SIGKILL'): Promise<void> => {
      started.child.kill(signal);
      await ended;
      this.#running.delete(node);
    };
    const node: LoggedNode = { ...started, log: [], stop };
    createInterface(started.child.stderr!).on('line', (line) =>
      node.log.push(line.startsWith('{') ? JSON.parse(line) : { line }),
    );
    this.#running.add(node);
    return node;
  }

  backends(count: number, flags: readonly string[] = []): Promise<LoggedNode[]> {
    return Promise.all(Array.from({ length: count }, () => this.start('backend', ['--threads=1', ...flags])));
  }

  frontend(backends: readonly NodeProcess[], flags: readonly string[] = []): Promise<LoggedNode> {
    return this.start('frontend', [...backends.map(({ url }) => `--backend=${url}`), ...flags]);
  }

  client({ url }: Pick<NodeProcess, 'url'>): Client {
    this.#clients.push(new Client(url));
    return this.#clients.at(-1)!;
  }

  async close(): Promise<void> {
    await Promise.all(this.#clients.splice(0).map((client) => client.close()));
    await Promise.all([...this.#running].map((node) => node.stop()));
  }
}

/** Tries for a minute until `attempt` gives something other than false or a failure. */
export async function until<T>(attempt: () => Promise<T | false> | T | false): Promise<T> {
  for (const deadline = Date.now() + 60_000; ; await sleep(50)) {
    const isLast = Date.now() > deadline;
    try {
      const result = await attempt();
      if (result !== false) return result;
    } catch (error) {
      if (isLast) throw error;
    }
    if (isLast) throw new Error(`This never held: ${attempt}`);
  }
}
