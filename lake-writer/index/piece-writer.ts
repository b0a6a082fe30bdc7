import { MiB } from '../../core/limits.ts';
import type { OutputFile } from '../../lake-reader/storage/storage.ts';

const WRITE_BYTES = 1 * MiB;

/** Joins the small pieces of a file into few writes. */
export class PieceWriter {
  readonly #output: OutputFile;
  readonly #buffer: Uint8Array;
  #used = 0;

  /** `roughBytes` spares a small file a large buffer. */
  constructor(output: OutputFile, roughBytes: number) {
    this.#output = output;
    this.#buffer = new Uint8Array(Math.min(WRITE_BYTES, 2 * roughBytes));
  }

  /** A piece may be reused once this returns. */
  async write(...pieces: readonly ArrayBufferView[]): Promise<void> {
    for (const { buffer, byteOffset, byteLength } of pieces) {
      const piece = new Uint8Array(buffer, byteOffset, byteLength);
      if (this.#used + byteLength <= this.#buffer.length) {
        this.#buffer.set(piece, this.#used);
        this.#used += byteLength;
      } else {
        await this.#output.write(this.#buffer.subarray(0, this.#used), piece);
        this.#used = 0;
      }
    }
  }

  finish(): Promise<void> {
    return this.#output.write(this.#buffer.subarray(0, this.#used));
  }
}
