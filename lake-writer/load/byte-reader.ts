import { bufferOf } from '../../lake-reader/formats/bytes.ts';

/** Cuts a stream into pieces of the sizes that a format asks for. */
export class ByteReader {
  readonly #chunks: AsyncIterator<Uint8Array>;
  #unread: Uint8Array = new Uint8Array(0);

  constructor(chunks: AsyncIterable<Uint8Array>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** The next bytes in a buffer of their own, which is aligned. There are fewer only if the stream ends. */
  async read(length: number): Promise<Buffer> {
    const piece = Buffer.allocUnsafeSlow(length);
    let filled = 0;
    while (filled < length && (await this.#hasMore())) {
      const copied = bufferOf(this.#unread).copy(piece, filled);
      this.#unread = this.#unread.subarray(copied);
      filled += copied;
    }
    return piece.subarray(0, filled);
  }

  async readExactly(length: number): Promise<Buffer> {
    const piece = await this.read(length);
    if (piece.length < length) throw new Error('it is cut short');
    return piece;
  }

  async peek(length: number): Promise<Buffer> {
    const piece = await this.read(length);
    this.#unread = Buffer.concat([piece, this.#unread]);
    return piece;
  }

  async *rest(): AsyncIterable<Uint8Array> {
    while (await this.#hasMore()) {
      const chunk = this.#unread;
      this.#unread = chunk.subarray(chunk.length);
      yield chunk;
    }
  }

  async #hasMore(): Promise<boolean> {
    while (this.#unread.length === 0) {
      const { done, value } = await this.#chunks.next();
      if (done) return false;
      this.#unread = value;
    }
    return true;
  }
}
