import type { Batch } from '../core/columns/batch.ts';
import type { Storage } from '../lake-reader/storage/storage.ts';
import { Warehouse } from '../lake-reader/table/warehouse.ts';
import { requireWritable } from '../lake-writer/schema/writable.ts';
import { TableWriter } from '../lake-writer/table-writer.ts';
import { type TargetColumn, targetColumns, type WriteOutcome } from '../lake-writer/target.ts';
import { Catalog, requireCatalog } from './catalog.ts';
import { type BackendNode, leastBusy } from './cluster/node.ts';
import type { Context } from './context.ts';
import { isDdl, runDdl } from './ddl.ts';
import { describeTable } from './describe.ts';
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
  readonly #writer: TableWriter;

  constructor(storage: Storage, backends: readonly BackendNode[]) {
    const warehouse = new Warehouse(storage);
    this.#catalog = new Catalog(
      warehouse,
      backends.map((backend) => backend.name),
    );
    this.#backends = backends;
    this.#writer = new TableWriter(warehouse, leastBusy(backends));
  }

  /** Aborting `cancel` stops the statement; the engine aborts it too, on a timeout or a failure. */
  async execute({ sql, params, database, settings }: SqlRequest, cancel: AbortController): Promise<Result> {
    const statement = parseStatement(sql, params);
    const catalog = this.#catalog;
    const { warehouse } = catalog;
    if ('catalog' in statement) requireCatalog(statement.catalog);
    if (isDdl(statement)) return runDdl(statement, warehouse, database);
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
      writer: this.#writer,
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
        return describeTable((await catalog.state(statement.table, database)).schema);
    }
  }

  /** Commits the batches, which are conformed to `target`, if they end normally. For a known key `produce` is not called. */
  async load(
    { database, table, idempotencyKey }: LoadRequest,
    produce: (target: readonly TargetColumn[]) => AsyncIterable<Batch>,
    { signal }: AbortController,
  ): Promise<WriteOutcome> {
    const state = await this.#catalog.warehouse.table(database, table);
    return this.#writer.write(state, { rows: () => produce(targetColumns(state.schema)), idempotencyKey, signal });
  }

  /** What a load's rows must satisfy. */
  async loadColumns({ database, table }: LoadRequest): Promise<TargetColumn[]> {
    const { name, schema } = await this.#catalog.warehouse.table(database, table);
    requireWritable(name, schema);
    return targetColumns(schema);
  }

  async isReady(): Promise<boolean> {
    return !(await Promise.all(this.#backends.map((backend) => backend.isReady()))).includes(false);
  }

  /** Finishes the merges that writes have made due, which a one-shot command would otherwise never get to. */
  async close(): Promise<void> {
    await this.#writer.maintenance.idle();
    await Promise.all(this.#backends.map((backend) => backend.close()));
  }
}
