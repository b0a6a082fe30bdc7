import { Presets, SingleBar } from 'cli-progress';

const MB = 1e6;

/** A bar on standard error, which draws only on a terminal and leaves nothing behind. */
export class Progress {
  readonly #bar: SingleBar;
  readonly #totalBytes: number | undefined;
  #bytes = 0;
  #rows = 0;

  /** A pipe has no total. */
  constructor(totalBytes: number | undefined) {
    const format = `${totalBytes ? '{bar} {percentage}%  ' : ''}{megabytes} MB  {rows} rows  {duration_formatted}  {stage}`;
    this.#bar = new SingleBar({ format, barsize: 24, clearOnComplete: true, linewrap: true }, Presets.shades_classic);
    this.#totalBytes = totalBytes;
    this.#bar.start(totalBytes ?? 1, 0, { megabytes: 0, rows: 0, stage: 'reading' });
  }

  advance({ bytes = 0, rows = 0 }): void {
    this.#bytes = Math.min(this.#bytes + bytes, this.#totalBytes ?? Infinity);
    this.#rows += rows;
    this.#bar.update(this.#bytes, { megabytes: Math.round(this.#bytes / MB), rows: this.#rows });
  }

  /** The writer still has work to do once everything is read. */
  finishReading(): void {
    this.advance({ bytes: this.#totalBytes });
    this.#bar.update({ stage: 'writing and indexing' });
  }

  stop(): void {
    this.#bar.stop();
  }
}
