import type { Batch } from '../core/columns/batch.ts';
import { nullColumn } from '../core/columns/column.ts';
import { GrebeError } from '../core/errors.ts';
import { bindCall } from '../core/expressions/bind-call.ts';
import { columnRef, type Expr, literal } from '../core/expressions/expr.ts';
import type { BatchStream } from '../core/operators/run.ts';
import { ROW_ADDRESS } from '../core/operators/scan-columns.ts';
import { BOOLEAN } from '../core/types.ts';
import type { ManifestEntry } from '../lake-reader/formats/manifest.ts';
import { lastStartingBy } from '../lake-reader/scan/fetch.ts';
import { ROW_KINDS, sequenceFields } from '../lake-reader/scan/versions.ts';
import { ignoresDeletes, mergeEngine, unsupportedFeature } from '../lake-reader/table/options.ts';
import type { TableState } from '../lake-reader/table/warehouse.ts';
import { tracksRows } from '../lake-writer/evolution/column-groups.ts';
import type { Write } from '../lake-writer/table-writer.ts';
import type { WriteOutcome } from '../lake-writer/target.ts';
import type { Plan } from '../optimizer/plan.ts';
import type { Context } from './context.ts';
import { conformed, writableTable } from './insert.ts';
import { QueryRunner } from './query.ts';
import { type BoundChange, bindChange } from './sql/bind-change.ts';
import type { Delete, Update } from './sql/syntax.ts';

type Rewrite = Omit<Write, 'signal'>;

/** UPDATE and DELETE: a scan of the matching rows feeds a write. */
export async function modify(context: Context, statement: Update | Delete): Promise<WriteOutcome> {
  const base = await writableTable(context, statement.table);
  if (tracksRows(base.schema)) throw unsupportedFeature(base.name, 'row tracking', 'Use INSERT OVERWRITE.');
  return context.catalog.warehouses.of(base).writer.modify(base, async (table) => {
    const { info } = context.catalog.prepare(table);
    const [unreadable] = info.unreadableColumns.keys();
    if (unreadable !== undefined)
      throw unsupportedFeature(table.name, `the column name ${unreadable}`, 'Rename the column.');
    const change = await bindChange(statement, info, new QueryRunner(context).pin(statement.table, info));
    const isKeyTable = table.schema.primaryKeys.length > 0;
    if (isKeyTable) refuseIneffective(table, statement.kind, change);
    const write = isKeyTable
      ? (statement.kind === 'delete' ? retractions : newVersions)(context, table, change)
      : await rewrittenFiles(context, table, statement.kind, change);
    return { ...write, signal: context.cancel.signal };
  });
}

function refuseIneffective(
  { name, schema }: TableState,
  kind: 'update' | 'delete',
  { assignments }: BoundChange,
): void {
  const key = schema.primaryKeys.find((column) => assignments.has(column));
  if (key)
    throw new GrebeError(
      'UNSUPPORTED',
      `${key} is part of the primary key, which UPDATE cannot change. Insert the new row and delete the old one.`,
    );
  const ignoredBy =
    mergeEngine(schema) === 'first-row'
      ? 'the first-row merge engine'
      : kind === 'delete' && ignoresDeletes(schema) && "the option 'ignore-delete'";
  if (ignoredBy)
    throw new GrebeError(
      'UNSUPPORTED',
      `${name} has ${ignoredBy}, so ${kind.toUpperCase()} would change nothing. Use INSERT OVERWRITE.`,
    );
}

/** The values of `outputs`, as `$0`, `$1` and so on, for each row that passes `where`. */
function select(context: Context, table: TableState, where: Expr | null, outputs: readonly Expr[]): BatchStream {
  const { info } = context.catalog.prepare(table);
  const scan: Plan = { kind: 'scan', table: info, columns: info.columns.map((column) => column.name), filter: null };
  const input: Plan = where ? { kind: 'filter', input: scan, condition: where } : scan;
  const plan: Plan = { kind: 'project', input, outputs: outputs.map((expr, at) => ({ id: `$${at}`, expr })) };
  return new QueryRunner(context).stream(plan);
}

function assignedRows(context: Context, table: TableState, { where, assignments }: BoundChange): AsyncIterable<Batch> {
  const { columns } = context.catalog.prepare(table).info;
  const outputs = columns.map(({ name, type }) => assignments.get(name) ?? columnRef(name, type));
  return conformed(
    select(context, table, where, outputs),
    columns.map((column) => column.name),
    table.schema,
  );
}

function newVersions(context: Context, table: TableState, change: BoundChange): Rewrite {
  return { rowKind: ROW_KINDS.updateAfter, rows: () => assignedRows(context, table, change) };
}

/** A retraction needs its key, and its sequence fields so as not to lose to the row that it deletes. No vector is read. */
function retractions(context: Context, table: TableState, { where }: BoundChange): Rewrite {
  const { columns } = context.catalog.prepare(table).info;
  const needed = columns.filter(
    ({ name }) => table.schema.primaryKeys.includes(name) || sequenceFields(table.schema).includes(name),
  );
  async function* rows(): AsyncIterable<Batch> {
    for await (const { rowCount, columns: read } of select(
      context,
      table,
      where,
      needed.map(({ name, type }) => columnRef(name, type)),
    )) {
      const filled = columns.map(
        (column) => [column.name, read.get(`$${needed.indexOf(column)}`) ?? nullColumn(column.type, rowCount)] as const,
      );
      yield { rowCount, columns: new Map(filled) };
    }
  }
  return { rowKind: ROW_KINDS.delete, rows };
}

/** An append table has no key to replace a row by, so the files that hold a matching row are written again. */
async function rewrittenFiles(
  context: Context,
  table: TableState,
  kind: 'update' | 'delete',
  change: BoundChange,
): Promise<Rewrite> {
  let nextRow = 0;
  const files = table.buckets
    .flatMap((bucket) => bucket.entries)
    .map((entry) => {
      const firstRow = nextRow;
      nextRow += Number(entry._FILE._ROW_COUNT);
      return { entry, firstRow };
    });
  const affected = new Set<ManifestEntry>();
  let changedRows = 0;
  for await (const { rowCount, columns } of select(context, table, change.where, [ROW_ADDRESS])) {
    // A scan's batch comes from one file.
    affected.add(lastStartingBy(files, columns.get('$0')!.values[0] as number).entry);
    changedRows += rowCount;
  }
  const buckets = table.buckets.map((bucket) => ({
    ...bucket,
    entries: bucket.entries.filter((entry) => affected.has(entry)),
  }));
  const part = { ...table, buckets: buckets.filter((bucket) => bucket.entries.length > 0) };
  async function* rows(): AsyncIterable<Batch> {
    // Not NOT, which would also leave out the rows where the condition is NULL.
    const unmatched = change.where && bindCall('if', [change.where, literal(false, BOOLEAN), literal(true, BOOLEAN)]);
    if (unmatched) yield* assignedRows(context, part, { where: unmatched, assignments: new Map() });
    if (kind === 'update') yield* assignedRows(context, part, change);
  }
  return { rows, replaces: { files: [...affected], changedRows } };
}
