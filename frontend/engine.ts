import type { Storage } from '../lake-reader/storage/storage.ts';
import { Warehouse } from '../lake-reader/table/warehouse.ts';
import type { Backend } from '../optimizer/fragment.ts';
import { Catalog, requireCatalog } from './catalog.ts';
import { describeTable } from './describe.ts';
import { explainQuery, planQuery, runQuery } from './query.ts';
import type { SqlRequest } from './request.ts';
import { type Result, textResult } from './result.ts';
import { resolveSettings } from './settings.ts';
import { parseStatement } from './sql/parse.ts';

/** The frontend without its servers: SQL in, a stream of batches out. */
export class Engine {
  readonly #catalog: Catalog;
  readonly #backends: readonly Backend[];

  constructor(storage: Storage, backends: readonly Backend[]) {
    this.#catalog = new Catalog(
      new Warehouse(storage),
      backends.map((backend) => backend.name),
    );
    this.#backends = backends;
  }

  /** Aborting `cancel` stops the statement; the engine aborts it too, on a timeout or a failure. */
  async execute({ sql, params, database, settings }: SqlRequest, cancel: AbortController): Promise<Result> {
    const statement = parseStatement(sql, params);
    const { warehouse } = this.#catalog;
    if ('catalog' in statement) requireCatalog(statement.catalog);
    switch (statement.kind) {
      case 'query':
      case 'explain': {
        const query = await planQuery(
          this.#catalog,
          statement.query,
          database,
          resolveSettings(settings, statement.hints),
        );
        return statement.kind === 'explain' ? explainQuery(query) : runQuery(query, this.#backends, cancel);
      }
      case 'set': {
        resolveSettings(settings, statement.assignments);
        const given = Object.entries(settings).map(([name, value]) => [name.toLowerCase(), value] as const);
        const merged = [...new Map([...given, ...Object.entries(statement.assignments)])].filter(
          ([, value]) => value !== null,
        );
        return { ...textResult([], []), session: { database, settings: Object.fromEntries(merged) } };
      }
      case 'use':
        await warehouse.requireDatabase(statement.database);
        return { ...textResult([], []), session: { database: statement.database, settings } };
      case 'showDatabases':
        return textResult(
          ['Database'],
          (await warehouse.databases()).map((name) => [name]),
        );
      case 'showTables': {
        const shown = statement.database ?? database;
        return textResult(
          [`Tables_in_${shown}`],
          (await warehouse.tables(shown)).map((name) => [name]),
        );
      }
      case 'describe':
        return describeTable((await this.#catalog.table(statement.table, database)).placed.state.schema);
    }
  }

  async isReady(): Promise<boolean> {
    return !(await Promise.all(this.#backends.map((backend) => backend.isReady()))).includes(false);
  }

  async close(): Promise<void> {
    await Promise.all(this.#backends.map((backend) => backend.close()));
  }
}
