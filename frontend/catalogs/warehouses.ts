import { allowedWarehouse, MountedStorage, mountOf } from '../../lake-reader/storage/mounts.ts';
import { openStorage } from '../../lake-reader/storage/open.ts';
import type { Storage } from '../../lake-reader/storage/storage.ts';
import { type TableState, Warehouse } from '../../lake-reader/table/warehouse.ts';
import type { JobRunner } from '../../lake-writer/jobs/job.ts';
import { TableWriter } from '../../lake-writer/table-writer.ts';
import { type CatalogDefinition, CatalogDefinitions, warehouseOf } from './definitions.ts';
import { INTERNAL_CATALOG } from './names.ts';

export type OpenWarehouse = Readonly<{ warehouse: Warehouse; writer: TableWriter }>;

/** The warehouse behind each catalog. */
export class Warehouses {
  readonly definitions: CatalogDefinitions;
  readonly #allowed: readonly string[];
  readonly #jobs: JobRunner;
  readonly #internal: OpenWarehouse;
  /** By `Warehouse.key`. A dropped catalog's stays, for the statements and merges that still run in it. */
  readonly #opened = new Map<string, OpenWarehouse>();

  constructor(storage: Storage, allowed: readonly string[], jobs: JobRunner, cacheBytes?: number) {
    this.definitions = new CatalogDefinitions(storage);
    this.#allowed = allowed;
    this.#jobs = jobs;
    this.#internal = this.#adopt(new Warehouse(storage, { cacheBytes }));
  }

  /** Another frontend may have redefined the catalog, so its definition is read and checked each time. */
  async open(catalog: string): Promise<OpenWarehouse> {
    if (catalog === INTERNAL_CATALOG) return this.#internal;
    const directory = this.directoryOf((await this.definitions.read(catalog)).properties);
    const storage = new MountedStorage(await openStorage(directory), [directory]);
    const attachment = { catalog, mount: mountOf(directory), sharing: this.#internal.warehouse };
    return this.#adopt(new Warehouse(storage, { attachment }));
  }

  /** Refuses one that the server does not allow. */
  directoryOf(properties: CatalogDefinition['properties']): string {
    return allowedWarehouse(warehouseOf(properties), this.#allowed);
  }

  /** Where a table was read from. */
  of(table: TableState): OpenWarehouse {
    return this.#opened.get(table.warehouseKey)!;
  }

  /** Waits for the merges that writes have made due. */
  async idle(): Promise<void> {
    await Promise.all([...this.#opened.values()].map(({ writer }) => writer.maintenance.idle()));
  }

  #adopt(warehouse: Warehouse): OpenWarehouse {
    if (!this.#opened.has(warehouse.key))
      this.#opened.set(warehouse.key, { warehouse, writer: new TableWriter(warehouse, this.#jobs) });
    return this.#opened.get(warehouse.key)!;
  }
}
