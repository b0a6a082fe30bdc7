import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';

export const GREBE = createRequire(import.meta.url).resolve('#grebe');

/** Runs the built command to its end. */
export function grebe(args, { env = {}, input = '' } = {}) {
  return new Promise((resolve) => {
    const options = { env: { ...process.env, ...env } };
    const child = execFile(process.execPath, [GREBE, ...args], options, (_, stdout, stderr) =>
      resolve({ status: child.exitCode, stdout, stderr }),
    );
    child.stdin.end(input);
  });
}
