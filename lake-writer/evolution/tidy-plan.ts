import { MiB } from '../../core/limits.ts';
import type { ManifestEntry } from '../../lake-reader/formats/manifest.ts';
import type { StoredField } from '../../lake-reader/formats/schema.ts';
import { columnSequence, fieldsOf, holdersOf, piecesOf } from '../../lake-reader/table/column-pieces.ts';
import { isBlobFile, isNormalFile, isVectorFile } from '../../lake-reader/table/row-ranges.ts';
import type { Member } from '../../lake-reader/table/scan-unit.ts';
import type { TableState } from '../../lake-reader/table/warehouse.ts';
import type { Labels } from '../commit/labels.ts';
import { appendTargetBytes, leastMergedFiles, SMALL_RUN_ROWS } from '../compaction/policy.ts';
import { tilesOf } from './cells.ts';
import { groupKindOf } from './column-groups.ts';
import { vectorFileBytes } from './group-files.ts';
import { mostRangeRows } from './new-rows.ts';
import { endOf, entryOf, lastWriteOf, type TableRange } from './table-ranges.ts';

// Which files of a data-evolution table to merge. Each column group goes by its own files: normal files are merged
// without a look at vectors, a column's vector files only once they are many, and blob files never.

/** One vector file, and the range that it is a part of. */
export type Tile = Readonly<{ range: TableRange; member: Member }>;

/** What a compaction does to some ranges that follow each other. */
export type Tidying = Readonly<{
  ranges: readonly TableRange[];
  /** Whether their normal files become one, which makes them one range. */
  joinsNormalFiles: boolean;
  vectorMerges: readonly Readonly<{ field: StoredField; tiles: readonly Tile[] }>[];
  /** No value is read from these any more. */
  unread: readonly ManifestEntry[];
}>;

type Sized = Readonly<{ rowCount: number; bytes: number }>;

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
    const { schema } = this.#table;
    const enough = leastMergedFiles(schema);
    const mostBytes = Math.min(appendTargetBytes(schema), this.#isFull ? Number.POSITIVE_INFINITY : SMALL_RANGE_BYTES);
    const sized = ranges.map((range) => {
      const bytes = range.file.members!.reduce((sum, { path, size }) => sum + (isBlobFile(path) ? 0 : size), 0);
      return { range, rowCount: range.rowCount, bytes, layout: this.#layoutOf(range) };
    });
    const runs = this.#runsOf(
      sized,
      mostBytes,
      (a, b) => a.range.bucket === b.range.bucket && endOf(a.range) === b.range.firstRowId && a.layout === b.layout,
    ).map((run) => run.map(({ range }) => range));
    return runs
      .flatMap((run) => (this.#isFull || run.length >= enough ? [run] : run.map((range) => [range])))
      .map((run): Tidying => {
        const normalFiles = run.flatMap(({ file }) => file.members!.filter(({ path }) => isNormalFile(path)));
        return {
          ranges: run,
          joinsNormalFiles: this.#isFull ? normalFiles.length > 1 : run.length > 1,
          vectorMerges: schema.fields.flatMap((field) => this.#vectorMerges(run, field)),
          unread: run.flatMap((range) => this.#unreadIn(range)),
        };
      })
      .filter(
        (each) =>
          each.joinsNormalFiles || each.vectorMerges.length > 0 || each.unread.length >= (this.#isFull ? 1 : enough),
      );
  }

  /** Runs of neighbours that fit in `mostBytes`. Unless asked, a run takes in no older item that is far larger. */
  #runsOf<T extends Sized>(items: readonly T[], mostBytes: number, canJoin: (a: T, b: T) => boolean): T[][] {
    const runs: T[][] = [];
    let [rows, bytes] = [0, 0];
    for (const item of items.toReversed()) {
      const run = runs.at(-1);
      const isAffordable = this.#isFull || item.rowCount <= Math.max(2 * rows, SMALL_RUN_ROWS);
      const fits = bytes + item.bytes <= mostBytes && rows + item.rowCount <= mostRangeRows(this.#table.schema);
      if (run && isAffordable && fits && canJoin(item, run.at(-1)!)) run.push(item);
      else {
        runs.push([item]);
        [rows, bytes] = [0, 0];
      }
      rows += item.rowCount;
      bytes += item.bytes;
    }
    return runs.map((run) => run.reverse()).reverse();
  }

  /** Upstream reads a range's vector or blob files of a column only if they are of one make and cover all of it. */
  #layoutOf(range: TableRange): string {
    const table = this.#table;
    const dedicated = range.file.members!.flatMap(({ path, schemaId, columns }) =>
      isNormalFile(path) ? [] : `${columns} ${path.slice(path.lastIndexOf('.'))} ${isVectorFile(path) && schemaId}`,
    );
    const inNormalFiles = normalFieldsOf(table, [range]).flatMap((field) => {
      const origin = this.#originOf(field, lastWriteOf(table, range, field.id));
      return origin || groupKindOf(table.schema, field) !== 'normal' ? `${field.id} ${origin}` : [];
    });
    return JSON.stringify([[...new Set(dedicated)].sort(), inNormalFiles]);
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

  #vectorMerges(run: readonly TableRange[], field: StoredField): Tidying['vectorMerges'] {
    const table = this.#table;
    const byRange = run.map((range) => tilesOf(range, field, holdersOf(table, range.file, field.id)));
    if (byRange.includes(null)) return [];
    const tiles = run.flatMap((range, at) =>
      byRange[at]!.map((member) => {
        const origin = this.#originOf(field, columnSequence(table, member, field.id));
        return { range, member, rowCount: member.rowCount, bytes: member.size, origin };
      }),
    );
    return this.#runsOf(tiles, vectorFileBytes(table.schema), (a, b) => a.origin === b.origin)
      .filter((each) => each.length >= leastMergedFiles(table.schema))
      .map((each) => ({ field, tiles: each }));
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
      .members!.filter(
        (member) => !read.has(member) && member.start >= 0 && member.start + member.rowCount <= range.rowCount,
      )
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
