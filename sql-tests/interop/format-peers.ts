import { join } from 'node:path';
import { INTEROP, pythonEnvironment, run } from './setup.ts';

/** The interpreters that have pypaimon with the Vortex that it pins, and the newest Vortex and Lance. */
export const FORMAT_PEERS = {
  pinned: (): Promise<string> => pythonEnvironment('python-vortex', join(INTEROP, 'python', 'vortex-requirements.txt')),
  newest: (): Promise<string> =>
    pythonEnvironment('python-formats', join(INTEROP, 'python', 'formats-requirements.txt')),
} as const;

export type PeerVersion = keyof typeof FORMAT_PEERS;

/** Runs a script of python/ that prints one line of JSON last. */
export async function runPeer<Result>(version: PeerVersion, script: string, ...args: string[]): Promise<Result> {
  const output = await run(await FORMAT_PEERS[version](), ['-B', join(INTEROP, 'python', script), ...args]);
  return JSON.parse(output.trimEnd().split('\n').at(-1)!);
}
