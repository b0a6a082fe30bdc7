import { LAST_RANK } from '../../core/kernels/constants.ts';

/** A `sharedThreshold` for one query. All zeros means that there is no threshold yet. */
export function createSharedThreshold(): SharedArrayBuffer {
  return new SharedArrayBuffer(Uint32Array.BYTES_PER_ELEMENT);
}

/** The lowest K-th rank that any thread has published. The cell holds its distance below the last rank. */
export class SharedThreshold {
  readonly #cell: Uint32Array;

  constructor(buffer: SharedArrayBuffer) {
    this.#cell = new Uint32Array(buffer, 0, 1);
  }

  get rank(): number {
    return (LAST_RANK - Atomics.load(this.#cell, 0)) | 0;
  }

  get isSet(): boolean {
    return Atomics.load(this.#cell, 0) !== 0;
  }

  lowerTo(rank: number): void {
    const wanted = LAST_RANK - rank;
    for (let seen = Atomics.load(this.#cell, 0); seen < wanted; ) {
      const found = Atomics.compareExchange(this.#cell, 0, seen, wanted);
      seen = found === seen ? wanted : found;
    }
  }
}
