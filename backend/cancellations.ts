import { setImmediate } from 'node:timers/promises';
import { GrebeError } from '../core/errors.ts';

const SLOTS = 65_536;
/** How long a task may keep its thread from others. */
const TURN_MILLISECONDS = 4;

/** The numbers of cancelled requests, where busy threads can see them without a message. */
export type Cancellations = Int32Array<SharedArrayBuffer>;

export function createCancellations(): Cancellations {
  return new Int32Array(new SharedArrayBuffer(4 * SLOTS));
}

export function markCancelled(cancellations: Cancellations, request: number): void {
  Atomics.store(cancellations, request % SLOTS, request);
}

/** What a task awaits between its steps. It lets other tasks run, and fails once the request is cancelled. */
export function pauseFor(cancellations: Cancellations, request: number): () => Promise<void> {
  let turnEnds = performance.now() + TURN_MILLISECONDS;
  return async () => {
    if (performance.now() > turnEnds) {
      await setImmediate();
      turnEnds = performance.now() + TURN_MILLISECONDS;
    }
    if (Atomics.load(cancellations, request % SLOTS) === request)
      throw new GrebeError('CANCELLED', 'The query was cancelled.');
  };
}
