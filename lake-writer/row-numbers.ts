import type { Batch } from '../core/columns/batch.ts';
import { fixedColumn } from '../core/columns/column.ts';
import { GrebeError } from '../core/errors.ts';
import { BIGINT } from '../core/types.ts';
import { decodeBinaryRow } from '../lake-reader/formats/binary-row.ts';
import type { TableState } from '../lake-reader/table/warehouse.ts';
import { assignColumn } from './conform.ts';
import type { TargetColumn } from './target.ts';

/** Fills a table's generated key, its only key column, with numbers that follow the highest stored one. */
export class RowNumbers {
  readonly #column: TargetColumn;
  #next = 0n;
  /** Whether any number has been given out. */
  used = false;

  constructor(column: TargetColumn, table: TableState) {
    this.#column = column;
    for (const { _FILE } of table.buckets.flatMap((bucket) => bucket.entries)) {
      const highest = BigInt(decodeBinaryRow(_FILE._MAX_KEY, [column.type])[0] as bigint | number);
      if (highest >= this.#next) this.#next = highest + 1n;
    }
  }

  fill(batch: Batch): Batch {
    if (batch.columns.has(this.#column.name)) return batch;
    if (this.#next + BigInt(batch.rowCount) > 2n ** 63n) {
      throw new GrebeError(
        'BAD_DATA',
        `Column ${this.#column.name} has run out of row numbers. Give it a value in every row.`,
      );
    }
    this.used = true;
    const numbers = new BigInt64Array(batch.rowCount);
    for (let row = 0; row < numbers.length; row++) numbers[row] = this.#next++;
    return {
      ...batch,
      columns: new Map(batch.columns).set(this.#column.name, assignColumn(fixedColumn(BIGINT, numbers), this.#column)),
    };
  }
}
