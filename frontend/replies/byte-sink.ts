import { KiB } from '../../core/limits.ts';

/** A growing buffer that writers fill in place: reserve room, write into `bytes`, then move `length` on. */
export class ByteSink {
  bytes: Buffer = Buffer.allocUnsafe(2 * KiB);
  length = 0;

  reserve(count: number): void {
    if (this.length + count <= this.bytes.length) return;
    const larger = Buffer.allocUnsafe(2 * (this.length + count));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  /** For short ASCII text, which a loop copies sooner than a call into the encoder. */
  ascii(text: string): void {
    this.reserve(text.length);
    for (let at = 0; at < text.length; at++) this.bytes[this.length++] = text.charCodeAt(at);
  }

  text(text: string): void {
    this.reserve(3 * text.length);
    this.length += this.bytes.write(text, this.length);
  }

  /** Hands over what has been written and starts again. */
  take(): Buffer {
    const written = this.bytes.subarray(0, this.length);
    this.bytes = this.bytes.subarray(this.length);
    this.length = 0;
    return written;
  }
}
