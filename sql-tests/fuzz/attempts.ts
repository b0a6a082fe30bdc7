// The process in which inputs are read. `fuzz.ts` starts it, and starts it again after a crash or a hang.

import { once } from 'node:events';
import { mkdtempSync, openSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { outcomeOf, watchAllocations } from './guards.ts';
import { mutateBytes, Random } from './mutations.ts';
import type { Sample, Targets } from './target.ts';

/** Seeds `first` up to `end`. */
export type Job = Readonly<{ target: string; first: number; end: number }>;
export type Orders = Readonly<{ module: string; jobs: readonly Job[]; scratch: string; keepsInput: string | null }>;
export type Fault = Readonly<{ target: string; seed: number; problem: string }>;

const [{ module, jobs, scratch, keepsInput }] = (await once(process, 'message')) as [Orders];
process.once('disconnect', () => process.exit());
const { TARGETS } = (await import(module)) as { TARGETS: Targets };
watchAllocations();

// A file, since a process that spins or dies sends no message. It holds the job, the seed and each job's refusals.
const progressFile = openSync(join(scratch, 'progress'), 'r+');
const progress = new Int32Array(2 + jobs.length);

for (const [job, { target, first, end }] of jobs.entries()) {
  const report = (seed: number): void => {
    progress.set([job, seed]);
    writeSync(progressFile, progress, 0, progress.byteLength, 0);
  };
  report(-1);
  const { samples, streak = 1 } = TARGETS[target]!;
  const all = await samples(mkdtempSync(join(scratch, 'target-')));
  const proven = new Set<Sample>();
  for (let seed = first; seed < end; seed++) {
    const sample = all[Math.floor(seed / streak) % all.length]!;
    if (!proven.has(sample)) {
      // A sample that is refused when sound would prove nothing, so that ends the run.
      report(-1);
      await sample.read(sample.sound.slice());
      proven.add(sample);
    }
    report(seed);
    const input = sample.mutate?.(new Random(seed)) ?? mutateBytes(sample.sound, new Random(seed));
    if (keepsInput) writeFileSync(keepsInput, input);
    const outcome = await outcomeOf(() => sample.read(new Uint8Array(input)));
    if (outcome === 'refused') progress[2 + job]!++;
    if (outcome instanceof Error)
      process.send!({ target, seed, problem: `${sample.name}: ${outcome.stack}` } satisfies Fault);
  }
  report(end);
}
process.send!('done', () => process.exit());
