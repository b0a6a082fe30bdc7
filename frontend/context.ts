import type { Backend } from '../optimizer/fragment.ts';
import type { Catalog } from './catalog.ts';
import type { Settings } from './settings.ts';

/** What one statement runs with. */
export type Context = Readonly<{
  catalog: Catalog;
  backends: readonly Backend[];
  /** As the request gives it: `db` or `catalog.db`. */
  database: string;
  settings: Settings;
  /** Aborted when the client leaves or the statement times out or fails. */
  cancel: AbortController;
}>;
