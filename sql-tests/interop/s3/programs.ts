import { join } from 'node:path';
import { cached, INTEROP, pythonEnvironment, run } from '../setup.ts';

/** The folder of the programs in these conda-forge packages. */
export async function condaPrograms(name: string, ...packages: readonly string[]): Promise<string> {
  const folder = await cached(name, packages.join(), async (target) => {
    await run('micromamba', [
      'create',
      '--yes',
      '--quiet',
      '--prefix',
      join(target, 'env'),
      '--channel',
      'conda-forge',
      ...packages,
    ]);
  });
  return join(folder, 'env', 'bin');
}

/** The folder of the programs that a requirements file beside this one pins. */
export async function pythonPrograms(name: string): Promise<string> {
  return join(await pythonEnvironment(name, join(INTEROP, 's3', `${name}.txt`)), '..');
}
