import { availableParallelism } from 'node:os';
import { LocalBackend } from '../backend/local-backend.ts';
import { Engine } from '../frontend/engine.ts';
import { openStorage } from '../lake-reader/storage/open.ts';

export type NodeOptions = Readonly<{
  warehouse: string;
  allowWarehouse?: readonly string[];
  memory: number;
  threads?: number;
}>;

export function localBackend({ warehouse, allowWarehouse, memory, threads }: NodeOptions): LocalBackend {
  // Refuses a bad location here rather than in every thread.
  openStorage(warehouse);
  return new LocalBackend({
    warehouse,
    allowedWarehouses: allowWarehouse,
    memoryBytes: memory,
    threads: threads ?? availableParallelism(),
  });
}

/** A frontend and a backend in one process. */
export function embeddedEngine(options: NodeOptions): Engine {
  return new Engine(openStorage(options.warehouse), [localBackend(options)], options.allowWarehouse);
}
