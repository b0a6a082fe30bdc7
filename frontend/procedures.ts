import { columnOf, valueAt } from '../core/columns/values.ts';
import { GrebeError } from '../core/errors.ts';
import { BIGINT, BOOLEAN, INT, type SqlType, STRING, type Value } from '../core/types.ts';
import { storedTypeOf } from '../lake-reader/formats/schema.ts';
import type { Bucket } from '../lake-reader/table/buckets.ts';
import type { TableState } from '../lake-reader/table/warehouse.ts';
import { expireSnapshots } from '../lake-writer/cleanup/expire-snapshots.ts';
import { removeOrphanFiles } from '../lake-writer/cleanup/orphan-files.ts';
import { assignColumn } from '../lake-writer/conform.ts';
import { targetColumns } from '../lake-writer/target.ts';
import type { Context } from './context.ts';
import { partitionsMatching } from './insert.ts';
import { measureRecall, type SweepOptions } from './recall/measure-recall.ts';
import { type Result, rowsResult } from './result.ts';
import { parseTableName } from './sql/parse.ts';
import type { ProcedureCall } from './sql/syntax.ts';

type Arguments = Readonly<Record<string, Value | undefined>>;

type Procedure = Readonly<{
  /** After `table`, in the order of Paimon's Spark procedure of the same name, if it has one. */
  parameters: Readonly<Record<string, SqlType>>;
  run(context: Context, table: TableState, args: Arguments): Promise<Result>;
}>;

const TIMESTAMP: SqlType = { kind: 'timestamp', precision: 3, zoned: false };

function millisOf(ticks: Value | undefined): number | undefined {
  return ticks === undefined ? undefined : Number((ticks as bigint) / 1000n);
}

/** Leaves out the entries that are undefined, so that they do not hide a default. */
function given<T extends object>(options: T): Partial<T> {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Partial<T>;
}

const PROCEDURES: Readonly<Record<string, Procedure>> = {
  compact: {
    parameters: { partitions: STRING, compact_strategy: STRING },
    async run({ writer }, table, args) {
      const scope = String(args.compact_strategy ?? 'full').toLowerCase();
      if (scope !== 'full' && scope !== 'minor')
        throw new GrebeError('INVALID_ARGUMENT', `compact_strategy is '${scope}'. Use 'full' or 'minor'.`);
      const selects = args.partitions ? inPartitions(table, args.partitions as string) : () => true;
      return countsResult({ compacted_buckets: await writer.maintenance.compact(table, scope, selects) });
    },
  },
  expire_snapshots: {
    parameters: { retain_max: INT, retain_min: INT, older_than: TIMESTAMP, max_deletes: INT },
    async run({ catalog }, table, args) {
      const counts = { retainMax: args.retain_max, retainMin: args.retain_min, maxDeletes: args.max_deletes } as Record<
        string,
        number
      >;
      return countsResult({
        deleted_snapshots_count: await expireSnapshots(
          catalog.warehouse,
          table,
          given({ ...counts, olderThanMillis: millisOf(args.older_than) }),
        ),
      });
    },
  },
  remove_orphan_files: {
    parameters: { older_than: TIMESTAMP, dry_run: BOOLEAN },
    async run({ catalog }, table, args) {
      const options = { olderThanMillis: millisOf(args.older_than), dryRun: args.dry_run === true };
      const { files, bytes } = await removeOrphanFiles(catalog.warehouse, table, options);
      return countsResult({ deleted_file_count: files, deleted_file_bytes: bytes });
    },
  },
  measure_recall: {
    parameters: { column: STRING, k: INT, queries: INT, nprobes: STRING, refine_factors: STRING },
    run: (context, table, args) => measureRecall(context, table, args as SweepOptions),
  },
};

export async function callProcedure(context: Context, call: ProcedureCall): Promise<Result> {
  if (!Object.hasOwn(PROCEDURES, call.procedure)) {
    throw new GrebeError(
      'UNSUPPORTED',
      `There is no procedure sys.${call.procedure}. There are ${Object.keys(PROCEDURES).join(', ')}.`,
    );
  }
  const procedure = PROCEDURES[call.procedure]!;
  const args = argumentsOf(call, { table: STRING, ...procedure.parameters });
  if (args.table === undefined)
    throw new GrebeError('INVALID_ARGUMENT', `sys.${call.procedure} needs a table. Write table => 'db.t'.`);
  const table = await context.catalog.state(parseTableName(args.table as string), context.database);
  return procedure.run(context, table, args);
}

function countsResult(counts: Readonly<Record<string, number>>): Result {
  return rowsResult(
    Object.keys(counts).map((name) => ({ name, type: BIGINT })),
    [Object.values(counts).map(BigInt)],
  );
}

/** By name and in the parameters' types. NULL counts as not given. */
function argumentsOf({ procedure, positional, named }: ProcedureCall, parameters: Procedure['parameters']): Arguments {
  const names = Object.keys(parameters);
  const args: Record<string, Value> = {};
  for (const [name, { type, value }] of [
    ...positional.map((arg, at) => [names[at] ?? `number ${at + 1}`, arg] as const),
    ...named,
  ]) {
    if (!names.includes(name) || name in args) {
      throw new GrebeError(
        'INVALID_ARGUMENT',
        `sys.${procedure} cannot take the argument ${name}. It takes ${names.join(', ')}, once each.`,
      );
    }
    const target = {
      name,
      type: parameters[name]!,
      stored: storedTypeOf(parameters[name]!),
      indexed: false,
      generated: false,
      defaultValue: undefined,
    };
    if (value !== null) args[name] = valueAt(assignColumn(columnOf(type, [value]), target), 0);
  }
  return args;
}

/** `day=2027-01-01,region=eu;day=2027-01-02`: commas join conditions and semicolons alternatives. */
function inPartitions({ schema }: TableState, text: string): (bucket: Bucket) => boolean {
  const columns = targetColumns(schema).filter((column) => schema.partitionKeys.includes(column.name));
  const tests = text.split(';').map((alternative) => {
    const values = alternative.split(',').map((condition) => {
      const [, name, value] = /^\s*(.*?)\s*=\s*(['"]?)(.*?)\2\s*$/s.exec(condition)?.toSpliced(2, 1) ?? [];
      const column = columns.find((each) => each.name === name);
      if (!column)
        throw new GrebeError(
          'INVALID_ARGUMENT',
          `'${condition}' names no partition. Write column=value for: ${schema.partitionKeys.join(', ') || 'none'}.`,
        );
      return [column.name, { value: valueAt(assignColumn(columnOf(STRING, [value!]), column), 0) }] as const;
    });
    return partitionsMatching(schema, new Map(values));
  });
  return (bucket) => tests.some((test) => test(bucket.partition));
}
