import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { GrebeError } from '../../core/errors.ts';
import type { Connection } from '../client/connection.ts';
import { openConnection } from '../client/open.ts';
import { startNode } from '../node-process.ts';
import { type FileOutcome, runFile } from './run-file.ts';

export type TestOptions = Readonly<{
  /** A frontend or a warehouse. Without one, a scratch warehouse. */
  target?: URL | string;
  allowWarehouse?: readonly string[];
  backends: number;
  set?: object;
  rewrite?: boolean;
  memory: number;
  threads?: number;
}>;

/** Runs sqllogictest files, and sets the exit status to 1 unless all of them pass. */
export async function test(paths: readonly string[], options: TestOptions): Promise<void> {
  const files = paths.flatMap(filesAt);
  // A first signal lets the current file drop its database.
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
  const run = { settings: options.set ?? {}, rewrite: options.rewrite ?? false, signal: stop.signal };
  const total = { passed: 0, rewritten: 0, failed: 0 };
  await withConnection(options, async (connection) => {
    for (const file of files) {
      const { passed, rewritten, failures } = await runFile(connection, file, run).catch(asOutcome);
      if (stop.signal.aborted) return;
      for (const failure of failures) console.log(`${failure}\n`);
      console.log(`${failures.length > 0 ? 'FAILED' : rewritten > 0 ? 'rewrote' : 'ok'} ${file}`);
      total.passed += passed;
      total.rewritten += rewritten;
      total.failed += failures.length;
    }
  });
  const counts = `${total.passed} passed, ${total.failed} failed${run.rewrite ? `, ${total.rewritten} rewritten` : ''}`;
  console.log(stop.signal.aborted ? `Interrupted after ${counts}` : counts);
  if (total.failed > 0 || stop.signal.aborted) process.exitCode = 1;
}

function asOutcome(error: unknown): FileOutcome {
  if (!(error instanceof GrebeError)) throw error;
  return { passed: 0, rewritten: 0, failures: [error.message] };
}

function filesAt(path: string): string[] {
  if (!existsSync(path))
    throw new GrebeError('INVALID_ARGUMENT', `There is no file or directory ${path}. Check the path.`);
  if (!statSync(path).isDirectory()) return [path];
  const files = readdirSync(path, { recursive: true, encoding: 'utf8' })
    .map((name) => join(path, name))
    .filter((file) => /\.(slt|test)$/.test(file) && statSync(file).isFile());
  if (files.length > 0) return files.sort();
  throw new GrebeError('INVALID_ARGUMENT', `${path} holds no .slt or .test file. Name the files themselves.`);
}

async function withConnection(options: TestOptions, work: (connection: Connection) => Promise<void>): Promise<void> {
  const { target, allowWarehouse = [], backends, memory, threads } = options;
  if (target === undefined) {
    const scratch = mkdtempSync(join(tmpdir(), 'grebe-test-'));
    process.once('exit', () => rmSync(scratch, { recursive: true, force: true }));
    return withConnection({ ...options, target: scratch }, work);
  }
  if (backends === 0) {
    const connection = await openConnection({ target, allowWarehouse, memory, threads });
    return work(connection).finally(() => connection.close());
  }
  if (target instanceof URL)
    throw new GrebeError(
      'INVALID_ARGUMENT',
      '--backends starts a cluster and --url names a running one. Give only one.',
    );
  const flags = Object.entries({ warehouse: target, port: 0, backends, memory, ...(threads && { threads }) });
  flags.push(...allowWarehouse.map((directory): [string, string] => ['allow-warehouse', directory]));
  const { url, child } = await startNode(['serve', ...flags.map(([name, value]) => `--${name}=${value}`)]);
  return withConnection({ ...options, target: url, backends: 0 }, work).finally(async () => {
    if (child.kill()) await once(child, 'exit');
  });
}
