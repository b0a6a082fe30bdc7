import { MiB } from '../core/limits.ts';
import type { Pause } from '../core/pause.ts';

/**
 * Something that a search or a fetch must read. `fetch` only reads; the step that it resolves to uses the result at
 * once. So no read can land in a part of the arena that was evicted, grown or handed to a later search.
 */
export type Load = Readonly<{ bytes: number; fetch(): Promise<() => void> }>;

/** Wide enough that a typical cold query takes one wave, and narrow enough to bound what waits outside the budget. */
const WAVE_BYTES = 64 * MiB;
const WAVE_LOADS = 512;

/** Fetches in parallel waves, and runs each wave's steps in order. `pause` comes between waves. */
export async function runLoads(loads: readonly Load[], pause?: Pause): Promise<void> {
  for (let next = 0; next < loads.length; ) {
    const wave: Promise<() => void>[] = [];
    for (let bytes = 0; next < loads.length && bytes < WAVE_BYTES && wave.length < WAVE_LOADS; next++) {
      bytes += loads[next]!.bytes;
      wave.push(loads[next]!.fetch());
    }
    for (const step of await Promise.all(wave)) step();
    if (next < loads.length) await pause?.();
  }
}
