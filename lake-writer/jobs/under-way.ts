import { awaitedLater } from '../../core/concurrency.ts';
import { MiB } from '../../core/limits.ts';

/** Rows wait until they fill this, and as much again may be on its way to backends. */
export const BUFFER_BYTES = 128 * MiB;
/** What a piece of a batch costs beyond its buffers, which matters when there are very many of them. */
export const PIECE_BYTES_PER_COLUMN = 600;

/** Keeps the rows that running jobs hold within `BUFFER_BYTES`. Calls must not overlap. */
export class UnderWay {
  readonly #jobs: Readonly<{ bytes: number; done: Promise<unknown> }>[] = [];
  #bytes = 0;

  /** Starts the job once there is room for its rows, and does not wait for it to end. */
  async start<T>(bytes: number, job: () => Promise<T>): Promise<Readonly<{ done: Promise<T> }>> {
    while (this.#jobs.length > 0 && this.#bytes + bytes > BUFFER_BYTES) {
      const oldest = this.#jobs.shift()!;
      await oldest.done;
      this.#bytes -= oldest.bytes;
    }
    const done = awaitedLater(job());
    // Many small jobs count as a share of the memory each, which also bounds how many run at once.
    this.#jobs.push({ bytes: Math.max(bytes, BUFFER_BYTES / 64), done });
    this.#bytes += this.#jobs.at(-1)!.bytes;
    return { done };
  }
}
