import { setImmediate } from 'node:timers/promises';
import { Presets, SingleBar } from 'cli-progress';

/** Also lets the event loop run, so that Ctrl-C is heard in the middle of a long computation. */
export type Advance = (amount?: number) => Promise<void>;

/** Names a stage on standard error. A terminal also gets a bar while it lasts. */
export async function withProgress<Result>(
  stage: string,
  total: number,
  work: (advance: Advance) => Promise<Result>,
): Promise<Result> {
  console.error(`${stage}...`);
  const format = '{bar} {percentage}%  {duration_formatted}';
  const bar = new SingleBar({ format, barsize: 24, clearOnComplete: true, linewrap: true }, Presets.shades_classic);
  bar.start(total, 0);
  return work((amount = 1) => setImmediate(bar.increment(amount))).finally(() => bar.stop());
}
