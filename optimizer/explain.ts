import { describeExpr } from '../core/expressions/describe.ts';
import { literal } from '../core/expressions/expr.ts';
import type { Projection, SortKey } from '../core/operators/operator.ts';
import { FLOAT_ARRAY } from '../core/types.ts';
import type { Plan, Scan, VectorSearch } from './plan.ts';

/** What a scan covers once partitions are pruned. Rows are stored rows, replaced and deleted ones included. */
export type ScanSummary = Readonly<{
  snapshotId: number | null;
  partitions: number;
  allPartitions: number;
  buckets: number;
  files: number;
  rows: number;
  /** The rows under a valid segment of the searched column. */
  indexedRows: number;
}>;

/** One line for each node, indented under its consumer, with a scan's details beneath it. */
export function explain(plan: Plan, summary: ScanSummary | null): string[] {
  const below =
    'input' in plan ? explain(plan.input, summary) : plan.kind === 'singleRow' ? [] : scanDetails(plan, summary!);
  return [headline(plan), ...below.map((line) => `  ${line}`)];
}

function headline(plan: Plan): string {
  switch (plan.kind) {
    case 'scan':
      return `Scan ${plan.table.name}`;
    case 'vectorSearch':
      return `VectorSearch ${plan.table.name}.${plan.search.column} k=${plan.search.k}`;
    case 'singleRow':
      return 'SingleRow';
    case 'gather':
      return 'Gather';
    case 'filter':
      return `Filter ${describeExpr(plan.condition)}`;
    case 'project':
      return `Project ${plan.outputs.map(describeOutput).join(', ')}`;
    case 'topK':
      return `${plan.limit === Number.POSITIVE_INFINITY ? 'Sort' : 'TopK'} ${plan.keys.map(describeKey).join(', ')}${describeWindow(plan)}`;
    case 'limit':
      return `Limit${describeWindow(plan)}`;
  }
}

/** Result columns are only numbered, and columns that pass through keep their names. */
function describeOutput({ id, expr }: Projection): string {
  const text = describeExpr(expr);
  return text === id || /^\$\d+$/.test(id) ? text : `${id} = ${text}`;
}

function describeKey({ expr, descending, nullsFirst, nanWithNulls }: SortKey): string {
  const usuallyFirst = !descending && !nanWithNulls;
  const nulls = nullsFirst === usuallyFirst ? '' : ` NULLS ${nullsFirst ? 'FIRST' : 'LAST'}`;
  return `${describeExpr(expr)}${descending ? ' DESC' : ''}${nulls}`;
}

function describeWindow({ limit, offset }: Readonly<{ limit: number; offset: number }>): string {
  return `${Number.isFinite(limit) ? ` limit=${limit}` : ''}${offset > 0 ? ` offset=${offset}` : ''}`;
}

function scanDetails(scan: Scan | VectorSearch, summary: ScanSummary): string[] {
  const { snapshotId, partitions, allPartitions, buckets, files, rows } = summary;
  const pruning = scan.partitionFilter ? ` by ${describeExpr(scan.partitionFilter)}` : '';
  return [
    ...(scan.kind === 'vectorSearch' ? searchDetails(scan, summary) : []),
    ...(scan.indexDeclined ? [`index not used: ${scan.indexDeclined}`] : []),
    `columns: ${scan.columns.join(', ') || 'none'}`,
    ...(scan.filter ? [`filter: ${describeExpr(scan.filter)}`] : []),
    ...(scan.table.partitionColumns.length > 0 ? [`partitions: ${partitions} of ${allPartitions}${pruning}`] : []),
    `snapshot: ${snapshotId ?? 'none'}, buckets: ${buckets}, files: ${files}, stored rows: ${rows}`,
  ];
}

function searchDetails({ search }: VectorSearch, { rows, indexedRows }: ScanSummary): string[] {
  const target = `${search.measure}(${search.column}, ${describeExpr(literal(search.query, FLOAT_ARRAY))})`;
  if (!search.index) return [`search: exact ${target}`];
  if (indexedRows === 0)
    return [`search: exact ${target}`, 'index not used: no valid segment covers these files; compaction builds them'];
  return [
    `search: index ${search.index.type}, nprobe=${search.index.nprobe ?? 'auto'}, ${search.index.bound} bound`,
    // Doris's markers, which scripts look for.
    `ANN SORT INFO: ${target}`,
    `ANN SORT LIMIT: ${search.k}`,
    `indexed rows: ${indexedRows}, searched exactly: ${rows - indexedRows}`,
  ];
}
