import { expect, test } from 'vitest';
import { emptyReadStats } from '../../core/read-stats.ts';
import { ReadCache } from '../../lake-reader/cache.ts';
import { DataFileReader } from '../../lake-reader/scan/data-file-reader.ts';
import { TableColumns } from '../../lake-reader/scan/table-columns.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import { scanUnitOf } from '../../lake-reader/table/buckets.ts';
import { Warehouse } from '../../lake-reader/table/warehouse.ts';
import { FIXTURE_DATABASE, FIXTURE_WAREHOUSE } from '../../sql-tests/fixtures/fixtures.ts';
import { Router } from './router.ts';

const lake = { storage: new LocalStorage(FIXTURE_WAREHOUSE), cache: new ReadCache(2 ** 26) };

test.each(['typed_keys', 'rq_l2', 'level0', 'flat_inner_product', 'level0_partitioned', 'append_partitioned'])(
  'the rows of each file of %s go where Java put them',
  async (name) => {
    const state = await new Warehouse(lake.storage).table(FIXTURE_DATABASE, name);
    const names = [...state.schema.partitionKeys, ...state.schema.primaryKeys];
    expect(state.buckets.length).toBeGreaterThan(1);
    for (const bucket of state.buckets) {
      for (const file of scanUnitOf(name, state.schema, bucket).files) {
        const reader = await DataFileReader.open(lake, new TableColumns(state), file);
        const read = (column: string) => reader.read(column, { start: 0, end: file.rowCount }, emptyReadStats());
        const columns = new Map(await Promise.all(names.map(async (column) => [column, await read(column)] as const)));
        expect(new Router(state.schema).route({ rowCount: file.rowCount, columns })).toEqual([
          { ref: bucket.ref, partition: bucket.partition, rows: Int32Array.from(Array(file.rowCount).keys()) },
        ]);
      }
    }
  },
);
