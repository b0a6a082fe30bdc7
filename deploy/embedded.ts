import { availableParallelism } from 'node:os';
import { LocalBackend } from '../backend/local-backend.ts';
import { Engine } from '../frontend/engine.ts';
import { openStorage } from '../lake-reader/storage/open.ts';

export type NodeOptions = Readonly<{ warehouse: string; memory: number; threads?: number }>;

export function localBackend({ warehouse, memory, threads }: NodeOptions): LocalBackend {
  // Refuses a bad location here rather than in every thread.
  openStorage(warehouse);
  return new LocalBackend({ warehouse, memoryBytes: memory, threads: threads ?? availableParallelism() });
}

/** A frontend and a backend in one process. */
export function embeddedEngine(options: NodeOptions): Engine {
  return new Engine(openStorage(options.warehouse), [localBackend(options)]);
}
