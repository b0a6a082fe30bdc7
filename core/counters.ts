import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';

/** Totals of the whole process, with what `/metrics` says of each. Every thread adds to the same memory. */
export const COUNTERS = {
  storage_requests: 'Requests sent to the object store',
  storage_retries: 'Those of them that repeated a failed one',
  storage_read_bytes: 'Bytes received from the object store',
  disk_cache_hits: 'Blocks read from the disk cache',
  disk_cache_misses: 'Blocks that the disk cache lacked',
  disk_cache_write_failures: 'Blocks that the disk cache could not store',
  memory_cache_hits: 'Index lists, vector blocks and pages found in memory',
  memory_cache_misses: 'Those that had to be read',
  backend_retries: 'Requests moved to another backend after a failure',
  backend_hedges: 'Requests repeated on another backend because the first was slow',
  statements_refused: 'Statements refused because the queue was full',
} as const;

export type CounterName = keyof typeof COUNTERS;

const NAMES = Object.keys(COUNTERS) as CounterName[];
const SHARED_AS = 'grebe.counters';

const shared = (getEnvironmentData(SHARED_AS) as SharedArrayBuffer) ?? new SharedArrayBuffer(8 * NAMES.length);
setEnvironmentData(SHARED_AS, shared);
const totals = new BigInt64Array(shared);

export function count(name: CounterName, amount = 1): void {
  if (amount > 0) Atomics.add(totals, NAMES.indexOf(name), BigInt(amount));
}

export function counted(name: CounterName): number {
  return Number(Atomics.load(totals, NAMES.indexOf(name)));
}
