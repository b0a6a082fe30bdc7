import type { TableWriter } from '../lake-writer/table-writer.ts';
import type { Backend } from '../optimizer/fragment.ts';
import type { Catalog } from './catalog.ts';
import type { Settings } from './settings.ts';

/** What one statement runs with. */
export type Context = Readonly<{
  catalog: Catalog;
  backends: readonly Backend[];
  writer: TableWriter;
  database: string;
  settings: Settings;
  /** Aborted when the client leaves or the statement times out or fails. */
  cancel: AbortController;
}>;
