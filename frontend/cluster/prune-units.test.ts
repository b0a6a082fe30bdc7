import { expect, test } from 'vitest';
import { valueAt } from '../../core/columns/values.ts';
import { bindCall } from '../../core/expressions/bind-call.ts';
import { columnRef, literal } from '../../core/expressions/expr.ts';
import { ReadCache } from '../../lake-reader/cache.ts';
import { DataFileReader } from '../../lake-reader/scan/data-file-reader.ts';
import { fileMayMatch } from '../../lake-reader/scan/key-filter.ts';
import { TableColumns } from '../../lake-reader/scan/table-columns.ts';
import { keyNames } from '../../lake-reader/scan/versions.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import { scanUnitOf } from '../../lake-reader/table/buckets.ts';
import { Warehouse } from '../../lake-reader/table/warehouse.ts';
import { FIXTURE_DATABASE, FIXTURE_WAREHOUSE } from '../../sql-tests/fixtures/fixtures.ts';
import { BucketPruner } from './prune-units.ts';

const lake = { storage: new LocalStorage(FIXTURE_WAREHOUSE), cache: new ReadCache(2 ** 26) };
const stateOf = (name) => new Warehouse(lake.storage).table(FIXTURE_DATABASE, name);

/** Each stored key as a filter, with the bucket and file where Java put it. */
async function storedKeys(state) {
  const found = [];
  for (const bucket of state.buckets) {
    for (const file of scanUnitOf(state.name, state.schema, bucket).files) {
      const keys = await (await DataFileReader.open(lake, new TableColumns(state), file)).keys();
      for (let row = 0; row < file.rowCount; row++) {
        const terms = keyNames(state.schema).map((name, at) =>
          bindCall('=', [columnRef(name, keys[at].type), literal(valueAt(keys[at], row), keys[at].type)]),
        );
        found.push({ filter: bindCall('and', terms), bucket: bucket.ref._BUCKET, file });
      }
    }
  }
  return found;
}

function bucketsReached(state, filter) {
  const mayMatch = new BucketPruner(state).testFor(filter);
  return [...new Set(state.buckets.filter((_, at) => mayMatch?.(at) ?? true).map(({ ref }) => ref._BUCKET))];
}

test.each(['typed_keys', 'rq_l2', 'level0', 'level0_partitioned'])(
  'every key of %s leads to its own bucket and file',
  async (name) => {
    const state = await stateOf(name);
    for (const { filter, bucket, file } of await storedKeys(state)) {
      expect(bucketsReached(state, filter)).toEqual([bucket]);
      expect(fileMayMatch(state, file, filter)).toBe(true);
    }
  },
);

test('a bucket is hashed by the count that it was written under', async () => {
  const state = await stateOf('rq_l2');
  const rescaled = { ...state, schema: { ...state.schema, options: { ...state.schema.options, bucket: '7' } } };
  for (const { filter, bucket } of (await storedKeys(state)).slice(0, 50)) {
    expect(bucketsReached(rescaled, filter)).toEqual([bucket]);
  }
});

test.each([{ bucket: '-1' }, { bucket: '-2' }, { 'bucket-function.type': 'hive' }])(
  'nothing is pruned under %j',
  async (options) => {
    const state = await stateOf('rq_l2');
    const [{ filter }] = await storedKeys(state);
    const schema = { ...state.schema, options: { ...state.schema.options, ...options } };
    expect(new BucketPruner({ ...state, schema }).testFor(filter)).toBeNull();
  },
);

test('a key outside its range rules a file out', async () => {
  const state = await stateOf('rq_l2');
  const [{ filter, file }] = await storedKeys(state);
  expect(fileMayMatch(state, file, bindCall('<', filter.args))).toBe(false);
  expect(fileMayMatch(state, file, bindCall('<=', filter.args))).toBe(true);
});
