import { readdirSync, readFileSync } from 'node:fs';
import { KiB, MiB } from '../../core/limits.ts';
import { rounded } from './benchmarking.ts';

const SAMPLE_MILLISECONDS = 50;
const TICKS_PER_SECOND = 100;

export type Usage = Readonly<{ seconds: number; cpuSeconds: number; peakMiB: number; largestProcessMiB: number }>;

/** Empty once the process has gone. */
function read(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'latin1');
  } catch {
    return '';
  }
}

/** The fields of /proc/pid/stat from the state on. */
function statusOf(pid: string): string[] {
  return read(`${pid}/stat`).split(') ').at(-1)!.split(' ');
}

function descendants(): string[] {
  const parents = readdirSync('/proc').flatMap((pid) => (/^\d+$/.test(pid) ? [[pid, statusOf(pid)[1]] as const] : []));
  const below = (parent: string): string[] =>
    parents.flatMap(([pid, its]) => (its === parent ? [pid, ...below(pid)] : []));
  return below(String(process.pid));
}

/** Of the processes below this one, ended or running. */
function cpuSeconds(): number {
  const ticks = [statusOf('self').slice(13, 15), ...descendants().map((pid) => statusOf(pid).slice(11, 15))].flat();
  return ticks.reduce((sum, count) => sum + Number(count), 0) / TICKS_PER_SECOND;
}

/** What the processes below this one use while `work` runs, on Linux. `peakMiB` is of all of them together. */
export async function measure(work: () => Promise<unknown>): Promise<Usage> {
  let [peak, largest, samples] = [0, 0, 0];
  let pids: string[] = [];
  const sampling = setInterval(() => {
    if (samples++ % 10 === 0) pids = descendants();
    const statuses = pids.map((pid) => read(`${pid}/status`));
    const sizes = (field: string): number[] =>
      statuses.map((status) => (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1] ?? 0) * KiB) / MiB);
    largest = Math.max(largest, ...sizes('VmHWM'));
    const resident = sizes('VmRSS').reduce((sum, size) => sum + size, 0);
    peak = Math.max(peak, largest, resident);
  }, SAMPLE_MILLISECONDS);
  const [cpuBefore, started] = [cpuSeconds(), performance.now()];
  await work().finally(() => clearInterval(sampling));
  return {
    seconds: rounded((performance.now() - started) / 1000, 2),
    cpuSeconds: rounded(cpuSeconds() - cpuBefore, 2),
    peakMiB: Math.round(peak),
    largestProcessMiB: Math.round(largest),
  };
}
