import { decoding, GrebeError } from '../../../core/errors.ts';
import { GiB } from '../../../core/limits.ts';
import { Arena } from '../../../lake-reader/search/arena.ts';
import { CheckedArena } from '../checked-arena.ts';
import type { Target, Targets } from '../target.ts';

// Readers with one bug each, which the harness has to find.

/** The bug is met when the input has become shorter. Any other damage is refused as it should be. */
function planted(bug: () => unknown): Target {
  const sound = new Uint8Array(8);
  const read = (input: Uint8Array): unknown => {
    if (input.length < sound.length) return bug();
    if (input.some(Boolean)) throw new GrebeError('BAD_DATA', 'It is not all zeros.');
    return null;
  };
  return { quickCount: 1, samples: () => [{ name: 'zeros', sound, read }] };
}

async function readPastBlock(): Promise<number> {
  const arena = await CheckedArena.create();
  return decoding('fuzzed', () => arena.kernels.squaredNorm(arena.allocate(64), 17));
}

export const TARGETS: Targets = {
  unnamed: planted(() => JSON.parse('')),
  allocation: planted(() => decoding('fuzzed', () => new Float32Array(GiB))),
  stray: planted(readPastBlock),
  trap: planted(() => decoding('fuzzed', () => new Arena(GiB).kernels.squaredNorm(GiB, 4))),
  crash: planted(() => process.kill(process.pid, 'SIGKILL')),
  hang: planted(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)),
};
