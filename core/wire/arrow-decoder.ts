import { Message, type RecordBatch, RecordBatchReader } from 'apache-arrow';

const PREFIX_BYTES = 8;

/**
 * Decodes an Arrow stream from chunks as they arrive, with one copy of each byte. The library's own asynchronous reader
 * takes several times as long over a socket's small chunks, and reads a stream that is cut between two batches as whole.
 */
export class ArrowStreamDecoder {
  #part: 'prefix' | 'metadata' | 'body' | 'end' = 'prefix';
  #target: Buffer = Buffer.allocUnsafe(PREFIX_BYTES);
  #filled = 0;
  /** Whole parts that the reader has yet to take. */
  readonly #parts: Uint8Array[] = [];
  #reader: RecordBatchReader | null = null;
  #isBatch = false;

  get isWhole(): boolean {
    return this.#part === 'end';
  }

  *push(chunk: Uint8Array): Iterable<RecordBatch> {
    for (let used = 0; this.#part !== 'end'; ) {
      const piece = chunk.subarray(used, used + this.#target.length - this.#filled);
      this.#target.set(piece, this.#filled);
      used += piece.length;
      this.#filled += piece.length;
      if (this.#filled < this.#target.length) return;
      const endsBatch = this.#part === 'body' && this.#isBatch;
      this.#advance();
      if (endsBatch) yield this.#read();
    }
  }

  #advance(): void {
    const whole = this.#target;
    if (whole.length > 0) this.#parts.push(whole);
    this.#filled = 0;
    if (this.#part === 'prefix') {
      const length = whole.readInt32LE(4);
      [this.#part, this.#target] = [length === 0 ? 'end' : 'metadata', Buffer.allocUnsafe(length)];
    } else if (this.#part === 'metadata') {
      const message = Message.decode(whole);
      this.#isBatch = message.isRecordBatch();
      [this.#part, this.#target] = ['body', Buffer.allocUnsafeSlow(message.bodyLength)];
    } else {
      [this.#part, this.#target] = ['prefix', Buffer.allocUnsafe(PREFIX_BYTES)];
    }
  }

  #read(): RecordBatch {
    const next = (): IteratorResult<Uint8Array> => ({ done: false, value: this.#parts.shift()! });
    this.#reader ??= RecordBatchReader.from({ [Symbol.iterator]: () => ({ next }) }).open();
    return (this.#reader.next() as IteratorResult<RecordBatch>).value;
  }
}
