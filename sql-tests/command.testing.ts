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

const TEN = '(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))';

/** A FROM clause of 10^`digits` rows, which needs no table. */
export const manyRows = (digits) => Array.from({ length: digits }, (_, at) => `${TEN} AS t${at}(n)`).join(', ');

/** More rows than any test waits for. */
export const ENDLESS = `SELECT t0.n AS one, t1.n AS other FROM ${manyRows(12)}`;
