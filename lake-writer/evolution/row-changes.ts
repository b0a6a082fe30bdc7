import type { Batch } from '../../core/columns/batch.ts';
import { RowMask } from '../../core/columns/row-mask.ts';
import { GrebeError } from '../../core/errors.ts';
import type { IndexEntry } from '../../lake-reader/formats/manifest.ts';
import { ROW_KINDS } from '../../lake-reader/scan/versions.ts';
import type { Bucket } from '../../lake-reader/table/buckets.ts';
import type { TableState, Warehouse } from '../../lake-reader/table/warehouse.ts';
import { type Change, conflict } from '../commit/commit.ts';
import { wasRolledBack } from '../commit/history.ts';
import { coversAny, indexedFieldIds } from '../commit/index-entries.ts';
import { RowBuffer } from '../row-buffer.ts';
import type { Staging } from '../staging.ts';
import { Backfill } from './backfill.ts';
import { type Remarking, withDeletionVectors } from './deletion-vectors.ts';
import { footprintProperty } from './footprints.ts';
import { rebase, type Updates } from './rebase.ts';
import { hasRowRanges, rangeHolding, rangesOfTable, sharesOf, type TableRange } from './table-ranges.ts';

/** Rows are conformed. All updates of a write have the same columns, and it names no row twice. */
export type RowChange =
  | Readonly<{ kind: 'insert'; rows: Batch }>
  | Readonly<{ kind: 'update'; rowIds: Float64Array; rows: Batch }>
  | Readonly<{ kind: 'delete'; rowIds: Float64Array }>;

const UPDATE_ACTION_OPTION = 'global-index.column-update-action';

/** The inserts, updates and deletes of one commit to a table whose rows are found by id. */
export class RowChanges {
  rowCount = 0;
  /** Says so if the change that was last made drops index files. */
  notice: string | undefined;
  readonly #warehouse: Warehouse;
  readonly #staging: Staging;
  readonly #inserts: RowBuffer;
  readonly #deleted = new Map<TableRange, RowMask>();
  #backfill: Backfill | undefined;
  #inserted: readonly Bucket[] = [];
  #updates: Updates;

  constructor(warehouse: Warehouse, staging: Staging) {
    this.#warehouse = warehouse;
    this.#staging = staging;
    this.#inserts = new RowBuffer(staging, ROW_KINDS.insert);
    this.#updates = { base: staging.table, fieldIds: [], ranges: [] };
  }

  async add(change: RowChange): Promise<void> {
    const { table } = this.#staging;
    this.rowCount += change.kind === 'delete' ? change.rowIds.length : change.rows.rowCount;
    if (change.kind === 'insert') return this.#inserts.add(change.rows);
    if (change.kind === 'update') {
      const fields = table.schema.fields.filter(({ name }) => change.rows.columns.has(name));
      this.#backfill ??= new Backfill(this.#warehouse.storage, this.#staging, fields);
      return this.#backfill.add(change.rowIds, change.rows);
    }
    const ranges = rangesOfTable(table);
    const starts = ranges.map((range) => range.firstRowId);
    for (const [at, { places }] of sharesOf(starts, change.rowIds)) {
      const range = ranges[at]!;
      if (!this.#deleted.has(range)) this.#deleted.set(range, RowMask.none(range.rowCount));
      this.#deleted.get(range)!.addNew(places);
    }
  }

  /** Writes the files that are still to be written. */
  async finish(): Promise<void> {
    const backfill = this.#backfill;
    if (backfill)
      this.#updates = {
        ...this.#updates,
        fieldIds: backfill.fields.map(({ id }) => id),
        ranges: await backfill.finish(),
      };
    this.#inserted = await this.#inserts.finish(this.#staging.table);
  }

  /** The change to the table as it is now. Throws a conflict if it cannot apply. */
  async applyTo(latest: TableState): Promise<Change> {
    const { table } = this.#staging;
    if (await wasRolledBack(this.#warehouse, table, latest)) throw conflict(table.name, 'it was rolled back meanwhile');
    if (!hasRowRanges(latest)) throw conflict(table.name, 'another writer rewrote its files');
    this.#updates = await rebase(this.#warehouse, this.#staging, this.#updates, latest);
    const { fieldIds, ranges: updates } = this.#updates;
    const removed = updates.flatMap((update) => update.removed);
    const stale = this.#staleIndexes(latest);
    const indexFiles = await withDeletionVectors(this.#staging, latest, this.#remarkings(latest));
    return {
      kind: removed.length + this.#deleted.size > 0 ? 'OVERWRITE' : 'APPEND',
      added: [...updates.flatMap((update) => update.added), ...this.#inserted.flatMap(({ entries }) => entries)],
      removed,
      ...(stale.size + this.#deleted.size > 0 && { indexFiles: indexFiles.filter((entry) => !stale.has(entry)) }),
      ...(updates.length > 0 && { properties: footprintProperty(fieldIds, updates) }),
    };
  }

  /** Rows keep their ids through a compaction, which may have joined their range to others. */
  #remarkings(latest: TableState): Remarking[] {
    const masks = new Map<TableRange, RowMask>();
    for (const [range, rows] of this.#deleted) {
      const now = rangeHolding(latest, range);
      if (!now) throw conflict(latest.name, 'another writer replaced the same rows');
      if (!masks.has(now)) masks.set(now, RowMask.none(now.rowCount));
      masks.get(now)!.addFrom(rows, 0, rows.length, range.firstRowId - now.firstRowId);
    }
    return [...masks].map(([range, rows]) => ({
      parts: [range],
      file: range.file,
      rows: rows.rowsBetween(0, rows.length),
    }));
  }

  /** Every engine trusts an index that the manifest lists, so one over an updated column must go in the same commit. */
  #staleIndexes({ name, schema, indexFiles }: TableState): Set<IndexEntry> {
    const stale = new Set<IndexEntry>();
    const columns = new Set<string>();
    const written = this.#updates.ranges.flatMap((update) => update.added.map((entry) => entry._FILE));
    for (const field of this.#backfill?.fields ?? []) {
      const names = [field, ...schema.fields.filter(({ id }) => id === field.id)].map((each) => each.name);
      const files = written.filter((file) => file._WRITE_COLS?.some((column) => names.includes(column)) ?? true);
      for (const entry of indexFiles.filter((each) => indexedFieldIds(each).includes(field.id))) {
        if (!files.some((file) => coversAny(entry, Number(file._FIRST_ROW_ID), Number(file._ROW_COUNT)))) continue;
        stale.add(entry);
        columns.add(field.name);
      }
    }
    const listed = [...columns].join(', ');
    if (stale.size > 0 && schema.options[UPDATE_ACTION_OPTION]?.trim().toUpperCase() === 'THROW_ERROR') {
      const problem = `${name} has a global index on ${listed}, and its option '${UPDATE_ACTION_OPTION}' forbids updating it.`;
      throw new GrebeError('INVALID_ARGUMENT', `${problem} Drop the index, or unset the option.`);
    }
    this.notice =
      stale.size > 0
        ? `The index on ${listed} no longer covers the updated rows' shards, which are searched exactly until CALL sys.create_global_index.`
        : undefined;
    return stale;
  }
}
