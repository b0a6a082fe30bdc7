import { setFlagsFromString } from 'node:v8';
import { GiB } from '../core/limits.ts';

export function tuneCollector(memory: number = Number.POSITIVE_INFINITY): void {
  // Little survives a scavenge, so waking other threads for it costs more than they save, on cores that are all in use.
  setFlagsFromString('--no-parallel-scavenge');
  // Buffers count against the growth of a heap that is otherwise tiny, so V8 would collect all of it for every 20 MB that
  // pass through. Its greatest factor avoids that, for some 75 MiB of garbage a thread, which a small budget cannot spare.
  setFlagsFromString(`--heap-growing-percent=${memory >= 4 * GiB ? 300 : 50}`);
}
