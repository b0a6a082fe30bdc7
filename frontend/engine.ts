import type { Batch } from '../core/columns/batch.ts';
import type { Storage } from '../lake-reader/storage/storage.ts';
import type { TableState } from '../lake-reader/table/warehouse.ts';
import { requireWritable } from '../lake-writer/schema/writable.ts';
import { type TargetColumn, targetColumns, type WriteOutcome } from '../lake-writer/target.ts';
import { Catalog } from './catalog.ts';
import { qualify, requireChangeable } from './catalogs/names.ts';
import { sessionValues } from './catalogs/session-values.ts';
import { show } from './catalogs/show.ts';
import { runCatalogStatement } from './catalogs/statements.ts';
import { Warehouses } from './catalogs/warehouses.ts';
import { type BackendNode, leastBusy } from './cluster/node.ts';
import type { Context } from './context.ts';
import { isDdl, runDdl } from './ddl.ts';
import { createTableAs, insert, truncate } from './insert.ts';
import { modify } from './modify.ts';
import { callProcedure } from './procedures.ts';
import { QueryRunner } from './query.ts';
import type { SqlRequest } from './request.ts';
import { type Result, textResult, writeResult } from './result.ts';
import { resolveSettings, withAssignments } from './settings.ts';
import { parseStatement } from './sql/parse.ts';

export type LoadRequest = Readonly<{ database: string; table: string; idempotencyKey?: string }>;

/** The frontend without its servers: SQL in, a stream of batches out. */
export class Engine {
  readonly #catalog: Catalog;
  readonly #backends: readonly BackendNode[];

  /** Catalogs may be created at or under the `allowedWarehouses`. */
  constructor(storage: Storage, backends: readonly BackendNode[], allowedWarehouses: readonly string[] = []) {
    this.#catalog = new Catalog(
      new Warehouses(storage, allowedWarehouses, leastBusy(backends)),
      backends.map((backend) => backend.name),
    );
    this.#backends = backends;
  }

  /** Aborting `cancel` stops the statement; the engine aborts it too, on a timeout or a failure. */
  async execute({ sql, params, database, settings }: SqlRequest, cancel: AbortController): Promise<Result> {
    const session = { database, settings };
    const statement = parseStatement(sql, params, sessionValues(session));
    const catalog = this.#catalog;
    if (isDdl(statement)) {
      const place = qualify('table' in statement ? statement.table : statement, database);
      return runDdl(statement, (await catalog.warehouses.open(place.catalog)).warehouse, place.database);
    }
    if (statement.kind === 'set') {
      return {
        ...textResult([], []),
        session: { database, settings: withAssignments(settings, statement.assignments) },
      };
    }
    const resolved = resolveSettings(settings, 'hints' in statement ? statement.hints : {});
    const context: Context = {
      catalog,
      backends: this.#backends,
      database,
      settings: resolved,
      cancel,
    };
    switch (statement.kind) {
      case 'query': {
        const runner = new QueryRunner(context);
        return runner.result(await runner.bind(statement.query));
      }
      case 'explain': {
        const runner = new QueryRunner(context, statement.analyze);
        return runner.explain(await runner.bind(statement.query), statement.analyze);
      }
      case 'insert':
        return writeResult(await insert(context, statement));
      case 'createTableAs':
        return writeResult(await createTableAs(context, statement));
      case 'update':
      case 'delete':
        return writeResult(await modify(context, statement));
      case 'truncate':
        return writeResult(await truncate(context, statement));
      case 'call':
        return callProcedure(context, statement);
      case 'use':
      case 'createCatalog':
      case 'dropCatalog':
      case 'showCreateCatalog':
        return runCatalogStatement(statement, catalog.warehouses, session);
      default:
        return show(context, statement);
    }
  }

  /** Commits the batches, which are conformed to `target`, if they end normally. For a known key `produce` is not called. */
  async load(
    { database, table, idempotencyKey }: LoadRequest,
    produce: (target: readonly TargetColumn[]) => AsyncIterable<Batch>,
    { signal }: AbortController,
  ): Promise<WriteOutcome> {
    const state = await this.#loadTarget(database, table);
    return this.#catalog.warehouses
      .of(state)
      .writer.write(state, { rows: () => produce(targetColumns(state.schema)), idempotencyKey, signal });
  }

  /** What a load's rows must satisfy. */
  async loadColumns({ database, table }: LoadRequest): Promise<TargetColumn[]> {
    const { name, schema } = await this.#loadTarget(database, table);
    requireWritable(name, schema);
    return targetColumns(schema);
  }

  #loadTarget(database: string, table: string): Promise<TableState> {
    requireChangeable({ table });
    return this.#catalog.state({ table }, database);
  }

  async isReady(): Promise<boolean> {
    return !(await Promise.all(this.#backends.map((backend) => backend.isReady()))).includes(false);
  }

  /** Finishes the merges that writes have made due, which a one-shot command would otherwise never get to. */
  async close(): Promise<void> {
    await this.#catalog.warehouses.idle();
    await Promise.all(this.#backends.map((backend) => backend.close()));
  }
}
