import { LocalBackend } from '../backend/local-backend.ts';
import { GiB } from '../core/limits.ts';
import { workingMemory } from '../core/memory.ts';
import { Cluster } from '../frontend/cluster/cluster.ts';
import { Engine } from '../frontend/engine.ts';
import type { Admission } from '../frontend/processes/process-list.ts';
import { openDiskCache } from '../lake-reader/storage/disk-cache.ts';
import { openStorage } from '../lake-reader/storage/open.ts';
import { S3_URI } from '../lake-reader/storage/s3/location.ts';
import { planMemory, type Role } from './memory-plan.ts';

export type NodeOptions = Partial<Admission> &
  Readonly<{
    warehouse: string;
    allowWarehouse?: readonly string[];
    allowBlobs?: readonly string[];
    memory: number;
    threads?: number;
    cacheDir?: string;
    cacheSize?: number;
  }>;

export const DISK_CACHE_BYTES: number = 8 * GiB;

export async function localBackend(options: NodeOptions, role: Role = 'backend'): Promise<LocalBackend> {
  const { warehouse, allowWarehouse = [], memory, threads, cacheDir, cacheSize = DISK_CACHE_BYTES } = options;
  // Refuses a bad location here rather than in every thread.
  await Promise.all([warehouse, ...(options.allowBlobs ?? [])].map((location) => openStorage(location)));
  const plan = planMemory(role, memory, threads);
  workingMemory.budgetBytes = plan.queries;
  const isRemote = [warehouse, ...allowWarehouse].some((location) => S3_URI.test(location));
  return new LocalBackend({
    warehouse,
    allowedWarehouses: allowWarehouse,
    allowedBlobs: options.allowBlobs,
    cacheBytes: plan.caches,
    diskCache: isRemote ? openDiskCache(cacheDir, cacheSize) : null,
    threads: plan.threads,
  });
}

export async function frontendEngine(options: NodeOptions, cluster: Cluster, role: Role = 'frontend'): Promise<Engine> {
  const { warehouse, allowWarehouse, memory, threads, maxRunning, maxQueued } = options;
  const { queries, metadata: cacheBytes } = planMemory(role, memory, threads);
  workingMemory.budgetBytes = queries;
  return new Engine(await openStorage(warehouse), cluster, {
    allowedWarehouses: allowWarehouse,
    allowedBlobs: options.allowBlobs,
    cacheBytes,
    maxRunning,
    maxQueued,
  });
}

/** A frontend and a backend in one process. */
export async function embeddedEngine(options: NodeOptions): Promise<Engine> {
  return frontendEngine(options, new Cluster([await localBackend(options, 'embedded')]), 'embedded');
}
