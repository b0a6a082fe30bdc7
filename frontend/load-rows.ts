import type { Batch } from '../core/columns/batch.ts';
import type { TableState } from '../lake-reader/table/warehouse.ts';
import { requireLabels } from '../lake-writer/commit/labels.ts';
import { requireWritable } from '../lake-writer/schema/writable.ts';
import { type TargetColumn, targetColumns, type WriteOutcome } from '../lake-writer/target.ts';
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
export function loadTarget({ name, schema }: TableState, _request: LoadRequest): TargetColumn[] {
  requireWritable(name, schema);
  return targetColumns(schema);
}

export function loadRows(
  { catalog, cancel }: Context,
  table: TableState,
  request: LoadRequest,
  produce: RowProducer,
): Promise<WriteOutcome> {
  return catalog.warehouses.of(table).writer.write(table, {
    rows: () => produce(loadTarget(table, request)),
    idempotencyKey: request.idempotencyKey,
    labels: requireLabels(request.labels),
    signal: cancel.signal,
  });
}
