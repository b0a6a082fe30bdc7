import { setImmediate } from 'node:timers/promises';

/** What long work awaits between its steps. It lets other work on the thread run, and fails once the work is not wanted. */
export type Pause = () => Promise<void>;

/** How long work may keep its thread from others. */
const TURN_MILLISECONDS = 2;

export function pauseUnless(throwIfCancelled: () => void): Pause {
  let turnEnds = performance.now() + TURN_MILLISECONDS;
  return async () => {
    if (performance.now() > turnEnds) {
      await setImmediate();
      turnEnds = performance.now() + TURN_MILLISECONDS;
    }
    throwIfCancelled();
  };
}

export function pauseUntil(signal: AbortSignal): Pause {
  return pauseUnless(() => signal.throwIfAborted());
}
