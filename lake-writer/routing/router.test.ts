import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Batch, sliceBatch } from '../../core/columns/batch.ts';
import { columnOf } from '../../core/columns/values.ts';
import { BIGINT, INT, STRING, type Value } from '../../core/types.ts';
import { BinaryRowWriter, encodeBinaryRow } from '../../lake-reader/formats/binary-row.ts';
import { sqlTypeOf, type TableSchema } from '../../lake-reader/formats/schema.ts';
import { Router } from './router.ts';
import { hashRow } from './row-hash.ts';

function schemaOf(options: Record<string, string>, primaryKeys = ['id'], partitionKeys: string[] = []): TableSchema {
  const fields = Object.entries({ id: 'BIGINT', n: 'INT', text: 'STRING' }).map(([name, type], id) => ({
    id,
    name,
    type,
  }));
  return { id: 0, highestFieldId: 2, fields, primaryKeys, partitionKeys, options };
}

function batchOf(values: Record<string, readonly Value[]>): Batch {
  const columns = schemaOf({})
    .fields.filter(({ name }) => name in values)
    .map(({ name, type }) => [name, columnOf(sqlTypeOf(type)!, values[name]!)] as const);
  return { rowCount: columns[0]![1].length, columns: new Map(columns) };
}

test.each([
  [1, INT, 1465514398],
  [-1, INT, 1133687267],
  [-1n, BIGINT, -821098432],
  ['a', STRING, 943281246],
  ['abcdefgh', STRING, -843760178],
])("the row of %s has Paimon's hash code", (value, type, hash) => {
  const writer = new BinaryRowWriter([columnOf(type, [type === STRING ? 'a longer row before it' : null, value])]);
  writer.write(0);
  writer.write(1);
  expect(hashRow(writer)).toBe(hash);
});

test('each row is in one group, the one that it reaches alone, and rows ascend', () => {
  const router = new Router(schemaOf({ bucket: '3' }, ['id', 'n', 'text'], ['text', 'n']));
  const row = fc.tuple(
    fc.bigInt({ min: -9n, max: 9n }),
    fc.constantFrom(null, 0, 1),
    fc.constantFrom(null, '', 'a', 'a rather long one'),
  );
  fc.assert(
    fc.property(fc.array(row, { minLength: 1, maxLength: 100, size: 'max' }), (rows) => {
      const batch = batchOf({ id: rows.map((r) => r[0]), n: rows.map((r) => r[1]), text: rows.map((r) => r[2]) });
      const groups = router.route(batch);
      const alone = rows.map((_, at) => router.route(sliceBatch(batch, at, at + 1))[0]!.ref);
      for (const { ref, partition, rows: found } of groups) {
        const belongs = (at: number) =>
          alone[at]!._BUCKET === ref._BUCKET && alone[at]!._PARTITION.equals(ref._PARTITION);
        expect([...found]).toEqual([...rows.keys()].filter(belongs));
        expect(partition).toEqual([rows[found[0]!]![2], rows[found[0]!]![1]]);
        expect(ref._PARTITION).toEqual(encodeBinaryRow(partition, [STRING, INT]));
      }
      expect(groups.reduce((sum, group) => sum + group.rows.length, 0)).toBe(rows.length);
    }),
  );
});

test('partitions whose hashes collide stay apart', () => {
  // Among this many, some pairs share the 30 bits by which partitions are looked up.
  const id = Array.from({ length: 150_000 }, (_, at) => BigInt(at) * 0x1234_5678_9abn);
  expect(new Router(schemaOf({}, [], ['id'])).route(batchOf({ id })).length).toBe(id.length);
});

test('mod gives the remainder that is never negative', () => {
  const key = fc.oneof(
    fc.record({ name: fc.constant('id'), value: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }) }),
    fc.record({ name: fc.constant('n'), value: fc.integer() }),
  );
  fc.assert(
    fc.property(key, fc.integer({ min: 1, max: 5000 }), ({ name, value }, count) => {
      const router = new Router(schemaOf({ bucket: `${count}`, 'bucket-function.type': 'MOD' }, [name]));
      const remainder = (Number(BigInt(value) % BigInt(count)) + count) % count;
      expect(router.route(batchOf({ [name]: [value] }))[0]!.ref._BUCKET).toBe(remainder);
    }),
  );
});

test('bucket-key replaces the primary key', () => {
  const router = new Router(schemaOf({ bucket: '1000', 'bucket-key': 'n' }, ['id', 'n']));
  const groups = router.route(batchOf({ id: [1n, 2n], n: [1, 1] }));
  expect(groups.map(({ ref, rows }) => [ref._BUCKET, [...rows]])).toEqual([[398, [0, 1]]]);
});

test('an append table without buckets has bucket 0, and no rows make no groups', () => {
  const router = new Router(schemaOf({}, []));
  expect(router.route(batchOf({ id: [5n, 6n] }))).toEqual([
    { ref: { _PARTITION: Buffer.alloc(12), _BUCKET: 0 }, partition: [], rows: Int32Array.of(0, 1) },
  ]);
  expect(router.route(batchOf({ id: [] }))).toEqual([]);
});

test.each([
  [{}, ['id'], 'UNSUPPORTED', "'bucket' = '-1'"],
  [{ bucket: '-2' }, ['id'], 'UNSUPPORTED', "'bucket' = '-2'"],
  [{ bucket: '2', 'bucket-function.type': 'hive' }, ['id'], 'UNSUPPORTED', "'bucket-function.type' = 'hive'"],
  [{ bucket: '2', 'bucket-function.type': 'mod' }, ['text'], 'INVALID_OPTION', 'one INT or BIGINT column'],
  [{ bucket: '2' }, [], 'INVALID_OPTION', "set 'bucket-key'"],
  [{ bucket: '2', 'bucket-key': 'absent' }, [], 'INVALID_OPTION', "set 'bucket-key'"],
])('%j with the key %j is refused', (options, key, code, text) => {
  expect(() => new Router(schemaOf(options, key))).toThrow(
    expect.objectContaining({ code, message: expect.stringContaining(text) }),
  );
});
