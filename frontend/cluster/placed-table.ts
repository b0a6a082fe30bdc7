import { hash } from 'node:crypto';
import type { Batch } from '../../core/columns/batch.ts';
import { columnOf } from '../../core/columns/values.ts';
import { matchingRows } from '../../core/expressions/evaluate.ts';
import type { Expr } from '../../core/expressions/expr.ts';
import { bucketKey } from '../../lake-reader/formats/manifest.ts';
import { scanUnitOf } from '../../lake-reader/table/buckets.ts';
import { partitionFields } from '../../lake-reader/table/layout.ts';
import { rowsIn, type ScanUnit, type TableDescription } from '../../lake-reader/table/scan-unit.ts';
import type { TableState } from '../../lake-reader/table/warehouse.ts';
import type { ScanSummary } from '../../optimizer/explain.ts';
import type { UnitRef } from '../../optimizer/fragment.ts';
import { identityOf } from './placement.ts';
import { BucketPruner } from './prune-units.ts';

export type PlacedUnit = Readonly<{
  ref: UnitRef;
  unit: ScanUnit;
  rowCount: number;
  partition: string;
  position: number;
}>;

/** A table state's scan units, numbered and named. Built once for each snapshot. */
export class PlacedTable {
  readonly state: TableState;
  readonly key: string;
  readonly #units: readonly PlacedUnit[];
  readonly #documents = new Map<string, string>();
  /** The partition values of each unit. */
  readonly #partitions: Batch;
  readonly #pruner: BucketPruner;

  constructor(state: TableState) {
    const { name, schema, fileSchemas, buckets } = state;
    this.state = state;
    this.#pruner = new BucketPruner(state);
    this.key = this.#register({ name, schema, fileSchemas } satisfies TableDescription);
    let nextRow = 0;
    this.#units = buckets.map((bucket, at) => {
      const unit = scanUnitOf(name, schema, bucket);
      const rowCount = rowsIn(unit.files);
      const ref = {
        key: this.#register(unit),
        firstRow: nextRow,
        bucket: identityOf(`${name} ${bucketKey(bucket.ref)}`),
      };
      nextRow += rowCount;
      return { ref, unit, rowCount, partition: bucket.ref._PARTITION.toString('hex'), position: at };
    });
    const columns = partitionFields(schema).map(
      ({ name: id, type }, at) =>
        [
          id,
          columnOf(
            type,
            buckets.map((bucket) => bucket.partition[at]!),
          ),
        ] as const,
    );
    this.#partitions = { rowCount: buckets.length, columns: new Map(columns) };
  }

  #register(document: object): string {
    const text = JSON.stringify(document);
    const key = hash('sha256', text, 'base64').slice(0, 22);
    this.#documents.set(key, text);
    return key;
  }

  /** The units, in address order, of the partitions that pass their filter and the buckets that the other can reach. */
  select(partitionFilter: Expr | undefined, filter: Expr | null = null): readonly PlacedUnit[] {
    const mayMatch = filter && this.#pruner.testFor(filter);
    if (!partitionFilter) return mayMatch ? this.#units.filter((_, at) => mayMatch(at)) : this.#units;
    const positions = matchingRows(partitionFilter, this.#partitions);
    return Array.from(mayMatch ? positions.filter(mayMatch) : positions, (at) => this.#units[at]!);
  }

  documentsOf(units: readonly UnitRef[]): Map<string, string> {
    return new Map([this.key, ...units.map((unit) => unit.key)].map((key) => [key, this.#documents.get(key)!]));
  }

  indexedRows(units: readonly PlacedUnit[], column: string | undefined): number {
    const fieldId = this.state.schema.fields.find((field) => field.name === column)?.id;
    let rows = 0;
    for (const { unit } of units) {
      for (const segment of unit.segments)
        if (segment.fieldId === fieldId) rows += rowsIn(segment.files.map((at) => unit.files[at]!));
    }
    return rows;
  }

  summarize(units: readonly PlacedUnit[], searchedColumn: string | undefined): ScanSummary {
    const partitionsIn = (some: readonly PlacedUnit[]): number => new Set(some.map((unit) => unit.partition)).size;
    return {
      snapshotId: this.state.snapshot?.id ?? null,
      partitions: partitionsIn(units),
      allPartitions: partitionsIn(this.#units),
      buckets: units.length,
      files: units.reduce((sum, { unit }) => sum + unit.files.length, 0),
      rows: rowsIn(units),
      indexedRows: this.indexedRows(units, searchedColumn),
    };
  }
}
