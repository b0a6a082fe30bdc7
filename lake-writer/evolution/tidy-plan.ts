import { MiB } from '../../core/limits.ts';
import type { ManifestEntry } from '../../lake-reader/formats/manifest.ts';
import type { StoredField } from '../../lake-reader/formats/schema.ts';
import { fieldsOf, holdersOf, piecesOf } from '../../lake-reader/table/column-pieces.ts';
import { isBlobFile, isNormalFile, isVectorFile } from '../../lake-reader/table/row-ranges.ts';
import type { TableState } from '../../lake-reader/table/warehouse.ts';
import type { Labels } from '../commit/labels.ts';
import { appendTargetBytes, leastMergedFiles, SMALL_RUN_ROWS } from '../compaction/policy.ts';
import { groupKindOf } from './column-groups.ts';
import { mostRangeRows } from './new-rows.ts';
import { endOf, entryOf, lastWriteOf, liesWithin, type TableRange } from './table-ranges.ts';

// Which files of a data-evolution table to merge. Normal files are merged without a look at the other groups. pypaimon
// reads only one vector file for each column of a range, so vectors move when ranges are joined, and ranges that have
// vectors are joined only once they are many and small. Blob files never move.

/** What a compaction does to one range, or to several that become one. */
export type Tidying = Readonly<{
  ranges: readonly TableRange[];
  mergesNormalFiles: boolean;
  /** No value is read from these any more. */
  unread: readonly ManifestEntry[];
}>;

/** Unasked, ranges are joined only until they are about this large. */
const SMALL_RANGE_BYTES = 32 * MiB;

export class TidyPlanner {
  readonly #table: TableState;
  readonly #labels: ReadonlyMap<number, Labels>;
  readonly #isFull: boolean;

  constructor(table: TableState, labels: ReadonlyMap<number, Labels>, isFull: boolean) {
    this.#table = table;
    this.#labels = labels;
    this.#isFull = isFull;
  }

  /** `ranges` ascend. */
  plan(ranges: readonly TableRange[]): Tidying[] {
    const many = leastMergedFiles(this.#table.schema);
    const filesIn = (run: readonly TableRange[], test: (path: string) => boolean): number =>
      run.flatMap(({ file }) => file.members!).filter(({ path }) => test(path)).length;
    const isWorthJoining = (run: readonly TableRange[]): boolean =>
      run.length >= many || (this.#isFull && filesIn(run, isVectorFile) === 0);
    return this.#runsOf(ranges.filter((range) => liesWithin(range)))
      .flatMap((run) => (isWorthJoining(run) ? [run] : run.map((range) => [range])))
      .map((run) => ({
        ranges: run,
        mergesNormalFiles: this.#isFull ? filesIn(run, isNormalFile) > 1 : run.length > 1,
        unread: run.flatMap((range) => this.#unreadIn(range)),
      }))
      .filter(({ mergesNormalFiles, unread }) => mergesNormalFiles || unread.length >= (this.#isFull ? 1 : many));
  }

  /** Neighbours that would fit in one range. Unless asked, a run takes in no older range that is far larger. */
  #runsOf(ranges: readonly TableRange[]): TableRange[][] {
    const { schema } = this.#table;
    const mostBytes = Math.min(appendTargetBytes(schema), this.#isFull ? Number.POSITIVE_INFINITY : SMALL_RANGE_BYTES);
    const mostRows = mostRangeRows(schema);
    const runs: TableRange[][] = [];
    let [rows, bytes] = [0, 0];
    for (const range of ranges.toReversed()) {
      const next = runs.at(-1)?.at(-1);
      const ownBytes = range.file.members!.reduce((sum, { path, size }) => sum + (isBlobFile(path) ? 0 : size), 0);
      const isAffordable = this.#isFull || range.rowCount <= Math.max(2 * rows, SMALL_RUN_ROWS);
      const fits = isAffordable && bytes + ownBytes <= mostBytes && rows + range.rowCount <= mostRows;
      const isNeighbour = next?.bucket === range.bucket && endOf(range) === next.firstRowId;
      if (fits && isNeighbour && this.#layoutOf(range) === this.#layoutOf(next)) runs.at(-1)!.push(range);
      else {
        runs.push([range]);
        [rows, bytes] = [0, 0];
      }
      rows += range.rowCount;
      bytes += ownBytes;
    }
    return runs.map((run) => run.reverse()).reverse();
  }

  /** Upstream reads a range only if each column that has files of its own has them for all of its rows. */
  #layoutOf(range: TableRange): string {
    const table = this.#table;
    const inNormalFiles = normalFieldsOf(table, [range]);
    const columns = table.schema.fields.map((field) => {
      const last = lastWriteOf(table, range, field.id);
      const kind = groupKindOf(table.schema, field);
      return `${kind === 'normal' || [last > 0, inNormalFiles.includes(field)]} ${last > 0 ? this.#originOf(field, last) : ''}`;
    });
    return columns.join();
  }

  /**
   * A merged file says of a column only which snapshot wrote it last. So values may share one only if that loses neither
   * their labels nor an index that is younger than some of them. Empty if there is neither.
   */
  #originOf(field: StoredField, snapshotId: number): string {
    const shards = this.#table.globalIndexes.find((index) => index.field.id === field.id)?.shards ?? [];
    const younger = shards.filter(({ indexedSnapshot }) => indexedSnapshot !== null && indexedSnapshot >= snapshotId);
    const labels = this.#labels.get(snapshotId);
    return labels || younger.length > 0 ? JSON.stringify([labels, younger.length]) : '';
  }

  #unreadIn(range: TableRange): ManifestEntry[] {
    const table = this.#table;
    const { file } = range;
    const read = new Set(
      table.schema.fields.flatMap(({ id }) => [
        ...piecesOf(table, file, id).map(({ member }) => member),
        // A newer blob file may leave rows to an older one.
        ...holdersOf(table, file, id).filter(({ path }) => isBlobFile(path)),
      ]),
    );
    return file
      .members!.filter((member) => !read.has(member))
      .map((member) => entryOf(range, member))
      .filter((entry) => entry !== range.anchor);
  }
}

/** The columns that a normal file of any of the ranges holds. */
export function normalFieldsOf(table: TableState, ranges: readonly TableRange[]): StoredField[] {
  const members = ranges.flatMap(({ file }) => file.members!.filter(({ path }) => isNormalFile(path)));
  const ids = new Set(members.flatMap((member) => fieldsOf(table, member).map(({ id }) => id)));
  return table.schema.fields.filter(({ id }) => ids.has(id));
}
