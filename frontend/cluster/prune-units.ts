import type { Column } from '../../core/columns/column.ts';
import { takeColumn } from '../../core/columns/select.ts';
import { GrebeError } from '../../core/errors.ts';
import type { Expr } from '../../core/expressions/expr.ts';
import { allPositions } from '../../core/expressions/kernel.ts';
import { sameType } from '../../core/types.ts';
import { fieldsNamed, sqlTypeOf, type TableSchema } from '../../lake-reader/formats/schema.ts';
import { fixedValues } from '../../lake-reader/scan/key-filter.ts';
import type { Bucket } from '../../lake-reader/table/buckets.ts';
import type { TableState } from '../../lake-reader/table/warehouse.ts';
import { type BucketFunction, bucketFunctionOf } from '../../lake-writer/routing/bucket-function.ts';

/** More keys than this reach nearly every bucket, so hashing them would be wasted. */
const MOST_KEYS = 10_000;

/** Rules buckets out where a filter fixes the whole bucket key. */
export class BucketPruner {
  readonly #function: BucketFunction | null;
  /** Each bucket's number, and how many its partition had when it was written, or 0 if that is unclear. */
  readonly #buckets: readonly Readonly<{ number: number; total: number }>[];

  constructor({ schema, fileSchemas, buckets }: Pick<TableState, 'schema' | 'fileSchemas' | 'buckets'>) {
    const known = knownBucketFunction(schema);
    this.#function = known && hashesAlike(known.key, schema, fileSchemas) ? known : null;
    this.#buckets = buckets.map((bucket) => ({ number: bucket.ref._BUCKET, total: totalBucketsOf(bucket) }));
  }

  /** Whether the bucket at a position of the table's may hold a row that passes. Null if all may. */
  testFor(filter: Expr): ((position: number) => boolean) | null {
    const keys = this.#function && fixedKeys(filter, this.#function.key);
    if (!keys) return null;
    const { assign } = this.#function!;
    // A rescaled table's partitions can differ in their number of buckets.
    const reached = new Map<number, ReadonlySet<number>>();
    return (position) => {
      const { number, total } = this.#buckets[position]!;
      if (total <= 0) return true;
      if (!reached.has(total)) reached.set(total, new Set(assign(keys, keys[0]!.length, total)));
      return reached.get(total)!.has(number);
    };
  }
}

/** Null for dynamic buckets and for functions that Grebe does not have. */
function knownBucketFunction(schema: TableSchema): BucketFunction | null {
  try {
    const known = bucketFunctionOf(schema);
    return known.key.length > 0 ? known : null;
  } catch (error) {
    if (error instanceof GrebeError) return null;
    throw error;
  }
}

/** Whether equal values of the key always had equal bytes. Zero and negative zero do not, nor does a widened column. */
function hashesAlike(key: readonly string[], schema: TableSchema, fileSchemas: readonly TableSchema[]): boolean {
  return fieldsNamed(schema, key).every((field) => {
    const type = sqlTypeOf(field.type);
    if (!type || type.kind === 'float' || type.kind === 'double') return false;
    return fileSchemas.every(({ fields }) => {
      const older = fields.find(({ id }) => id === field.id);
      const olderType = older && sqlTypeOf(older.type);
      return olderType && sameType(olderType, type);
    });
  });
}

function totalBucketsOf({ entries }: Bucket): number {
  const total = entries[0]!._TOTAL_BUCKETS;
  return entries.every((entry) => entry._TOTAL_BUCKETS === total) ? total : 0;
}

/** Every combination of the values that the filter leaves the columns, a row each. */
function fixedKeys(filter: Expr, names: readonly string[]): Column[] | null {
  const choices = names.flatMap((name) => fixedValues(filter, name) ?? []);
  const count = choices.reduce((product, values) => product * values.length, 1);
  if (choices.length < names.length || count > MOST_KEYS) return null;
  let period = 1;
  return choices.map((values) => {
    const picks = allPositions(count).map((key) => Math.floor(key / period) % values.length);
    period *= values.length;
    return takeColumn(values, picks);
  });
}
