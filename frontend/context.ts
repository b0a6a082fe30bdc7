import type { QueryMemory } from '../core/memory.ts';
import type { Catalog } from './catalog.ts';
import type { Cluster } from './cluster/cluster.ts';
import type { Member } from './cluster/member.ts';
import type { Settings } from './settings.ts';

/** What one statement runs with. */
export type Context = Readonly<{
  /** Names the statement in the logs of every node. */
  queryId: string;
  catalog: Catalog;
  cluster: Cluster;
  /** Those among which its buckets are placed. */
  backends: readonly Member[];
  /** As the request gives it: `db` or `catalog.db`. */
  database: string;
  settings: Settings;
  memory: QueryMemory;
  /** Aborted when the client leaves or the statement is killed, times out or fails. */
  cancel: AbortController;
}>;
