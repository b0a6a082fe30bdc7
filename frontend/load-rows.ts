import type { Batch } from '../core/columns/batch.ts';
import type { TableState } from '../lake-reader/table/warehouse.ts';
import { requireLabels } from '../lake-writer/commit/labels.ts';
import { requireWritable } from '../lake-writer/schema/writable.ts';
import { type TargetColumn, targetColumnsOf, type WriteOutcome } from '../lake-writer/target.ts';
import { updateBy, updateTarget } from './changes/update-by.ts';
import type { Context } from './context.ts';

export type LoadRequest = Readonly<{
  database: string;
  table: string;
  idempotencyKey?: string;
  /** Columns, with commas between them. The rows then update those that match in these, and add none. */
  updateBy?: string;
  /** `name=value` pairs, with commas between them. */
  labels?: string;
}>;

/** Gives rows that are conformed to `target`. */
export type RowProducer = (target: readonly TargetColumn[]) => AsyncIterable<Batch>;

/** What a load's rows must satisfy. */
export function loadTarget(table: TableState, request: LoadRequest): TargetColumn[] {
  requireWritable(table.name, table.schema);
  return request.updateBy === undefined ? targetColumnsOf(table) : updateTarget(table, request.updateBy.split(','));
}

export function loadRows(
  context: Context,
  table: TableState,
  request: LoadRequest,
  produce: RowProducer,
): Promise<WriteOutcome> {
  const target = loadTarget(table, request);
  const write = { idempotencyKey: request.idempotencyKey, labels: requireLabels(request.labels) };
  if (request.updateBy !== undefined) return updateBy(context, table, request.updateBy.split(','), produce, write);
  const { writer } = context.catalog.warehouses.of(table);
  return writer.write(table, { ...write, rows: () => produce(target), signal: context.cancel.signal });
}
