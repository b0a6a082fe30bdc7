import type { Column } from '../../core/columns/column.ts';
import { GrebeError } from '../../core/errors.ts';
import { BinaryRowWriter } from '../../lake-reader/formats/binary-row.ts';
import { fieldsNamed, keyFields, sqlTypeOf, type TableSchema } from '../../lake-reader/formats/schema.ts';
import { listOption } from '../../lake-reader/table/options.ts';
import { hashRow } from './row-hash.ts';

/** How a table spreads a partition's rows over its buckets. */
export type BucketFunction = Readonly<{
  count: number;
  /** The names of the columns that `assign` takes. */
  key: readonly string[];
  /** Each row's bucket. */
  assign: (key: readonly Column[], rowCount: number, count: number) => Int32Array;
}>;

const ONE_BUCKET: BucketFunction = { count: 1, key: [], assign: (_, rowCount) => new Int32Array(rowCount) };

export function bucketFunctionOf(schema: TableSchema): BucketFunction {
  const count = Number(schema.options.bucket ?? -1);
  if (count === -1 && schema.primaryKeys.length === 0) return ONE_BUCKET;
  if (!(Number.isInteger(count) && count > 0)) {
    throw unsupported('bucket', schema.options.bucket ?? '-1', 'a fixed number of buckets');
  }
  const named = listOption(schema, 'bucket-key');
  const fields = named.length > 0 ? fieldsNamed(schema, named) : keyFields(schema);
  if (fields.length === 0 || !fields.every(Boolean)) {
    throw new GrebeError('INVALID_OPTION', `With 'bucket' = '${count}', set 'bucket-key' to columns of the table.`);
  }
  const key = fields.map((field) => field.name);
  const type = schema.options['bucket-function.type']?.trim().toLowerCase() ?? 'default';
  if (type === 'default') return count === 1 ? ONE_BUCKET : { count, key, assign: byHash };
  if (type !== 'mod') throw unsupported('bucket-function.type', type, "'default' or 'mod'");
  const kind = sqlTypeOf(fields[0]!.type)?.kind;
  if (fields.length > 1 || (kind !== 'int' && kind !== 'bigint')) {
    throw new GrebeError(
      'INVALID_OPTION',
      `'bucket-function.type' = 'mod' cannot take the bucket key (${key.join(', ')}). Use one INT or BIGINT column.`,
    );
  }
  return { count, key, assign: byModulo };
}

function unsupported(option: string, value: string, supported: string): GrebeError {
  return new GrebeError(
    'UNSUPPORTED',
    `Grebe cannot write a table with '${option}' = '${value}'. Create it with ${supported}, or write with another Paimon engine.`,
  );
}

function byHash(key: readonly Column[], rowCount: number, count: number): Int32Array {
  const buckets = new Int32Array(rowCount);
  const writer = new BinaryRowWriter(key);
  for (let row = 0; row < rowCount; row++) {
    writer.write(row);
    // The same as abs(hash % count), without the negative zero that would push the loop into floating point.
    buckets[row] = (Math.abs(hashRow(writer)) >>> 0) % count;
  }
  return buckets;
}

/** The remainder that is never negative. A NULL key counts as 0. */
function byModulo([key]: readonly Column[], rowCount: number, count: number): Int32Array {
  const buckets = new Int32Array(rowCount);
  const writer = new BinaryRowWriter([key!]);
  const isLong = key!.type.kind === 'bigint';
  for (let row = 0; row < rowCount; row++) {
    writer.write(row);
    const low = writer.words[writer.length - 2]!;
    const high = isLong ? writer.words[writer.length - 1]! : low >> 31;
    // Sixteen bits at a time keep every step exact in a double.
    const upper = ((high % count) + count) % count;
    buckets[row] = (((upper * 0x10000 + (low >>> 16)) % count) * 0x10000 + (low & 0xffff)) % count;
  }
  return buckets;
}
