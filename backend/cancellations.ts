import { GrebeError } from '../core/errors.ts';
import { type Pause, pauseUnless } from '../core/pause.ts';

const SLOTS = 65_536;

/** The numbers of cancelled requests, where busy threads can see them without a message. */
export type Cancellations = Int32Array<SharedArrayBuffer>;

export function createCancellations(): Cancellations {
  return new Int32Array(new SharedArrayBuffer(4 * SLOTS));
}

export function markCancelled(cancellations: Cancellations, request: number): void {
  Atomics.store(cancellations, request % SLOTS, request);
}

export function pauseFor(cancellations: Cancellations, request: number): Pause {
  return pauseUnless(() => {
    if (Atomics.load(cancellations, request % SLOTS) === request)
      throw new GrebeError('CANCELLED', 'The query was cancelled.');
  });
}
