import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fuzz } from './fuzz.ts';
import { mutateBytes, Random } from './mutations.ts';
import { jobsOf } from './plan.ts';

const request = process.env.GREBE_FUZZ;

test('damaged input is read or refused by name', { timeout: request ? 0 : 240_000 }, async () => {
  const jobs = jobsOf(request);
  const replays = jobs.length === 1 && jobs[0].end === jobs[0].first + 1;
  const keepsInput = replays ? join(tmpdir(), `grebe-fuzz-${jobs[0].target}-${jobs[0].first}`) : undefined;
  const { faults, refused } = await fuzz(jobs, { keepsInput });
  const counts = jobs.map(({ target, first, end }) => ({ target, inputs: end - first, refused: refused[target] }));
  if (request) console.table(counts);
  if (replays) console.log(`The input is in ${keepsInput}`);
  expect(faults.map(({ target, seed, problem }) => `GREBE_FUZZ=${target}:${seed} ${problem}`)).toEqual([]);
  // Otherwise the damage does not reach the parser.
  if (!request) expect(counts.filter((count) => !count.refused)).toEqual([]);
});

const PLANTED = { module: 'targets/planted.js' };
const seedsThatShorten = [...Array(60).keys()].filter(
  (seed) => mutateBytes(new Uint8Array(8), new Random(seed)).length < 8,
);

test.skipIf(request)('each planted bug is found under the seeds that meet it, and no others', async () => {
  const problems = {
    unnamed: 'SyntaxError',
    allocation: 'A huge allocation of 4294967296 bytes',
    stray: 'outside every block',
    trap: 'memory access out of bounds',
  };
  const jobs = Object.keys(problems).map((target) => ({ target, first: 0, end: 60 }));
  expect(seedsThatShorten.length).toBeGreaterThan(2);
  expect((await fuzz(jobs, PLANTED)).faults).toEqual(
    Object.entries(problems).flatMap(([target, problem]) =>
      seedsThatShorten.map((seed) => ({ target, seed, problem: expect.stringContaining(problem) })),
    ),
  );
});

test.skipIf(request)('a crash and a hang are faults with a seed, and the run goes on', async () => {
  const [seed] = seedsThatShorten;
  const jobs = ['crash', 'hang'].map((target) => ({ target, first: seed, end: seed + 1 }));
  expect((await fuzz(jobs, { ...PLANTED, hangMilliseconds: 500 })).faults).toEqual([
    { target: 'crash', seed, problem: expect.stringContaining('A crash') },
    { target: 'hang', seed, problem: 'A hang' },
  ]);
});
