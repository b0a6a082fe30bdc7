import { availableParallelism } from 'node:os';
import { LocalBackend } from '../backend/local-backend.ts';
import { GiB, MiB } from '../core/limits.ts';
import { workingMemory } from '../core/memory.ts';
import { Cluster } from '../frontend/cluster/cluster.ts';
import { Engine } from '../frontend/engine.ts';
import type { Admission } from '../frontend/processes/process-list.ts';
import { openDiskCache } from '../lake-reader/storage/disk-cache.ts';
import { openStorage } from '../lake-reader/storage/open.ts';
import { S3_URI } from '../lake-reader/storage/s3/location.ts';

export type NodeOptions = Partial<Admission> &
  Readonly<{
    warehouse: string;
    allowWarehouse?: readonly string[];
    memory: number;
    threads?: number;
    cacheDir?: string;
    cacheSize?: number;
  }>;

/** How a process divides its memory: table metadata, a backend's caches, and what running queries hold. */
const SHARES = {
  frontend: { metadata: 0.2, caches: 0, queries: 0.6 },
  backend: { metadata: 0, caches: 0.6, queries: 0.25 },
  embedded: { metadata: 0.04, caches: 0.56, queries: 0.25 },
} as const;
type Role = keyof typeof SHARES;

/** A few batches, without which no scan could run. */
const LEAST_QUERY_BYTES = 64 * MiB;
export const DISK_CACHE_BYTES: number = 8 * GiB;

function budgetQueries(role: Role, memory: number): void {
  workingMemory.budgetBytes = Math.max(LEAST_QUERY_BYTES, memory * SHARES[role].queries);
}

export async function localBackend(options: NodeOptions, role: Role = 'backend'): Promise<LocalBackend> {
  const { warehouse, allowWarehouse = [], memory, threads, cacheDir, cacheSize = DISK_CACHE_BYTES } = options;
  // Refuses a bad location here rather than in every thread.
  await openStorage(warehouse);
  budgetQueries(role, memory);
  const isRemote = [warehouse, ...allowWarehouse].some((location) => S3_URI.test(location));
  return new LocalBackend({
    warehouse,
    allowedWarehouses: allowWarehouse,
    cacheBytes: memory * SHARES[role].caches,
    diskCache: isRemote ? openDiskCache(cacheDir, cacheSize) : null,
    threads: threads ?? availableParallelism(),
  });
}

export async function frontendEngine(options: NodeOptions, cluster: Cluster, role: Role = 'frontend'): Promise<Engine> {
  const { warehouse, allowWarehouse, memory, maxRunning, maxQueued } = options;
  budgetQueries(role, memory);
  const cacheBytes = memory * SHARES[role].metadata;
  return new Engine(await openStorage(warehouse), cluster, {
    allowedWarehouses: allowWarehouse,
    cacheBytes,
    maxRunning,
    maxQueued,
  });
}

/** A frontend and a backend in one process. */
export async function embeddedEngine(options: NodeOptions): Promise<Engine> {
  return frontendEngine(options, new Cluster([await localBackend(options, 'embedded')]), 'embedded');
}
