import { describeExpr } from '../core/expressions/describe.ts';
import { literal } from '../core/expressions/expr.ts';
import { SPARSE_PRODUCT } from '../core/expressions/functions/sparse.ts';
import { type Scoring, splitMatches, wordsByColumn } from '../core/expressions/matches.ts';
import type { Projection, SortKey } from '../core/operators/operator.ts';
import { formatFloat } from '../core/text/format.ts';
import { WORDS } from '../core/text/words.ts';
import { FLOAT_ARRAY } from '../core/types.ts';
import { isDistance } from './distance-calls.ts';
import { inputsOf, type Plan, type Step, type TableRead, type VectorSearch } from './plan.ts';
import { canDecorrelate } from './rules/decorrelate.ts';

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

/** What only the frontend knows about a plan. */
export type Facts = Readonly<{
  summarize(scan: TableRead): ScanSummary;
  /** What was measured at a node, for EXPLAIN ANALYZE. */
  measured?(node: Plan): readonly string[];
}>;

/** One line for each node, indented under its consumer, with its details beneath it. */
export function explain(plan: Plan, facts: Facts): string[] {
  // Without a batch, a lateral join's right side is planned anew for each row, so it has no one plan to show.
  const inputs = plan.kind === 'lateral' && !plan.batch ? [plan.left] : inputsOf(plan);
  const below = [
    ...details(plan, facts),
    ...(facts.measured?.(plan) ?? []),
    ...inputs.flatMap((input) => explain(input, facts)),
  ];
  return [headline(plan), ...below.map((line) => `  ${line}`)];
}

function headline(plan: Plan): string {
  switch (plan.kind) {
    case 'scan':
      return `Scan ${plan.table.name}`;
    case 'vectorSearch':
      return `VectorSearch ${plan.table.name}.${plan.search.column}${Number.isFinite(plan.search.k) ? ` k=${plan.search.k}` : ''}`;
    case 'termSearch':
      return `${plan.scoring.kind === 'bm25' ? 'TextSearch' : 'SparseSearch'} ${plan.table.name} k=${plan.k}`;
    case 'fusion':
      return `Fusion ${plan.ranker} limit=${plan.limit}`;
    case 'singleRow':
      return 'SingleRow';
    case 'values':
      return `Values rows=${plan.batch.rowCount}`;
    case 'gather':
      return 'Gather';
    case 'materialize':
      return `Materialize ${plan.table.name}: ${plan.columns.join(', ')}`;
    case 'join': {
      const keys = plan.keys?.map((pair) => pair.map(describeExpr).join(' = ')) ?? [];
      const terms = [...keys, ...(plan.condition ? [describeExpr(plan.condition)] : [])];
      return `${keys.length > 0 ? 'HashJoin' : 'NestedLoopJoin'} ${plan.type} ${terms.join(' AND ')}`.trimEnd();
    }
    case 'union':
      return 'UnionAll';
    case 'window': {
      const calls = plan.calls.map(({ id, name, args }) => `${id} = ${name}(${args.map(describeExpr).join(', ')})`);
      const partitions =
        plan.partitionBy.length > 0 ? ` for each ${plan.partitionBy.map(describeExpr).join(', ')}` : '';
      const order = plan.orderBy.length > 0 ? ` by ${plan.orderBy.map(describeKey).join(', ')}` : '';
      return `Window ${calls.join(', ')}${partitions}${order}`;
    }
    case 'lateral':
      if (plan.subquery)
        return `CorrelatedSubquery, ${canDecorrelate(plan.right) ? 'joined to the distinct outer values' : 'a query for each distinct outer value'}`;
      return `LateralJoin ${plan.type}, ${plan.batch ? `one batch of searches for ${describeExpr(plan.batch.queries)}` : 'a query for each row'}`;
    case 'filter':
      return `Filter ${describeExpr(plan.condition)}`;
    case 'project':
      return `Project ${plan.outputs.map(describeOutput).join(', ')}`.trimEnd();
    case 'aggregate': {
      const calls = plan.aggregates.map(
        ({ id, name, args, distinct }) =>
          `${id} = ${name}(${distinct ? 'DISTINCT ' : ''}${args.map(describeExpr).join(', ') || '*'})`,
      );
      return [
        'Aggregate',
        calls.join(', '),
        plan.groups.length > 0 && `by ${plan.groups.map(describeOutput).join(', ')}`,
      ]
        .filter(Boolean)
        .join(' ');
    }
    case 'topK': {
      const keys = plan.keys.map(describeKey).join(', ');
      return `${Number.isFinite(plan.limit) ? 'TopK' : 'Sort'} ${keys}${describeWindow(plan)}${plan.per ? ` for each ${plan.per.id}` : ''}`;
    }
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

function details(plan: Plan, facts: Facts): string[] {
  switch (plan.kind) {
    case 'scan':
    case 'vectorSearch':
    case 'termSearch':
      return scanDetails(plan, facts.summarize(plan));
    case 'fusion':
      return [`routes: ${plan.routes.map(({ measure, weight }) => `${measure} weight=${weight}`).join(', ')}`];
    case 'gather':
      return plan.costs
        ? [`estimated cost: one-pass ${plan.costs.onePass} us, three-phase ${plan.costs.threePhase} us`]
        : [];
    case 'topK': {
      // Above a broadcast join the key is computed one step earlier.
      const computed = plan.input.kind === 'project' && plan.input.outputs.find(({ id }) => id === '$key0');
      const input = computed ? (plan.input as Step).input : plan.input;
      const { kind } = input.kind === 'filter' ? input.input : input;
      const isOverJoin =
        ['join', 'lateral', 'aggregate', 'window'].includes(kind) && isDistance((computed || plan.keys[0]!).expr);
      const rows = kind === 'window' ? "a window's rows" : 'joined or grouped rows';
      return isOverJoin ? [`index not used: the sort is over ${rows}; take the Top-K in a subquery`] : [];
    }
    default:
      return [];
  }
}

function scanDetails(scan: TableRead, summary: ScanSummary): string[] {
  const { snapshotId, partitions, allPartitions, buckets, files, rows } = summary;
  const { matches, rest } = splitMatches(scan.filter);
  const pruning = scan.partitionFilter ? ` by ${describeExpr(scan.partitionFilter)}` : '';
  return [
    ...(scan.kind === 'vectorSearch' ? searchDetails(scan, summary) : []),
    ...(scan.scoring ? [`score: ${describeScoring(scan.scoring)}`] : []),
    ...(scan.indexDeclined ? [`index not used: ${scan.indexDeclined}`] : []),
    `columns: ${scan.columns.join(', ') || 'none'}`,
    ...(matches ? [`filter by postings: ${describeExpr(matches)}`] : []),
    ...(rest ? [`filter: ${describeExpr(rest)}`] : []),
    ...(scan.table.partitionColumns.length > 0 ? [`partitions: ${partitions} of ${allPartitions}${pruning}`] : []),
    `snapshot: ${snapshotId ?? 'none'}, buckets: ${buckets}, files: ${files}, stored rows: ${rows}`,
  ];
}

function describeScoring(scoring: Scoring): string {
  if (scoring.kind === 'sparse') return `${SPARSE_PRODUCT}(${scoring.column}, ${describeExpr(scoring.query)})`;
  const columns = wordsByColumn(scoring.matches).map(
    ({ column, words }) => `${column} for ${describeExpr(literal(words, WORDS))}`,
  );
  return `bm25 of ${columns.join(', ') || 'no words'}, with the whole snapshot's statistics`;
}

function searchDetails({ search, table }: VectorSearch, { rows, indexedRows }: ScanSummary): string[] {
  const { measure, column, query, index, range, k } = search;
  const target = `${measure}(${column}, ${query ? describeExpr(literal(query, FLOAT_ARRAY)) : '$vector'})`;
  const bounds = range ? [`range: ${target} from ${formatFloat(range.min)} to ${formatFloat(range.max)}`] : [];
  if (!index) return [`search: exact ${target}`];
  if (indexedRows === 0) {
    return [
      `search: exact ${target}`,
      ...bounds,
      table.primaryKey.length > 0
        ? 'index not used: no valid segment covers these files; compaction builds them'
        : 'index not used: no shard has the current vectors of these rows; sys.create_global_index builds them',
    ];
  }
  return [
    index.type === 'diskann'
      ? `search: index diskann, l_search=${index.nprobe ?? 'auto'}`
      : `search: index ${index.type}, nprobe=${index.nprobe ?? 'auto'}, ${index.bound} bound`,
    ...bounds,
    // Doris's markers, which scripts look for.
    ...(Number.isFinite(k) ? [`ANN SORT INFO: ${target}`, `ANN SORT LIMIT: ${k}`] : []),
    `indexed rows: ${indexedRows}, searched exactly: ${rows - indexedRows}`,
  ];
}
