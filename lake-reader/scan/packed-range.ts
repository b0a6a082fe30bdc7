import { firstWhere } from '../../core/binary-search.ts';
import { type Column, columnBytes, nullColumn } from '../../core/columns/column.ts';
import { concatColumns } from '../../core/columns/select.ts';
import type { ReadStats } from '../../core/read-stats.ts';
import { contentKey } from '../merge/overlay.ts';
import type { Stretch } from '../parquet/column-reader.ts';
import type { ZoneMap } from '../parquet/zones.ts';
import { type Piece, piecesOf } from '../table/column-pieces.ts';
import type { DataFile, Member } from '../table/scan-unit.ts';
import type { Lake } from './data-file-reader.ts';
import { countedFrom, countOf, type RowSelection, rangesOf } from './ranges.ts';
import { type FileColumns, isPagedIn, type PagedColumn, StoredFile } from './stored-file.ts';
import type { TableColumns } from './table-columns.ts';
import { joinZones } from './value-zones.ts';

/** Some selected rows as one file counts them, and how many of the selection come before them. */
type Share<Rows> = Readonly<{ member: Member | null; rows: Rows; skipped: number }>;

/** Roughly what a zone occupies, beside its bounds. */
const ZONE_BYTES = 200;

/** The files of a row range, zipped by row id. A file is opened only once a column is read from it. */
export class PackedRange implements FileColumns {
  readonly #lake: Lake;
  readonly #table: TableColumns;
  readonly #range: DataFile;
  readonly #opened = new Map<Member, Promise<StoredFile>>();

  constructor(lake: Lake, table: TableColumns, range: DataFile) {
    this.#lake = lake;
    this.#table = table;
    this.#range = range;
  }

  open(member: Member): Promise<StoredFile> {
    if (!this.#opened.has(member)) this.#opened.set(member, StoredFile.open(this.#lake, this.#table, member));
    return this.#opened.get(member)!;
  }

  isPaged(name: string): boolean {
    return this.#pieces(name).every(({ member }) => !member || isPagedIn(this.#table, member, name));
  }

  read(name: string, selected: RowSelection, stats?: ReadStats): Promise<Column> {
    return this.#join(name, selected, async (member, rows) => (await this.open(member)).read(name, rows, stats));
  }

  paged(name: string): PagedColumn | null {
    const pieces = this.#pieces(name);
    if (!pieces.some(({ member }) => member)) return null;
    const pagesOf = async (member: Member): Promise<PagedColumn> => (await this.open(member)).paged(name)!;
    const eachFile = <T>(selected: Int32Array, use: (pages: PagedColumn, share: Share<Int32Array>) => Promise<T>) =>
      Promise.all(
        sharesOf(pieces, selected)
          .filter(({ member }) => member)
          .map(async (share) => use(await pagesOf(share.member!), share)),
      );
    return {
      read: (start, end, stats, keep) =>
        this.#join(name, { start, end }, async (member, rows) =>
          (await pagesOf(member)).read(rows.start, rows.end, stats, keep),
        ),
      loadsInto: async (selected, places, target, stats) => {
        const loads = await eachFile(selected, (pages, { rows, skipped }) =>
          pages.loadsInto(rows, places.subarray(skipped, skipped + rows.length), target, stats),
        );
        return loads.flat();
      },
      bytesToTake: async (selected) =>
        (await eachFile(selected, (pages, { rows }) => pages.bytesToTake(rows))).reduce((sum, each) => sum + each, 0),
      stretches: async (bytes, rows) => {
        const stretches = pieces.map(async (piece) =>
          piece.member
            ? within(piece, await (await pagesOf(piece.member)).stretches(bytes, rows))
            : this.#emptyStretches(piece),
        );
        return (await Promise.all(stretches)).flat();
      },
    };
  }

  async zones(name: string, grain: 'rowGroups' | 'pages'): Promise<ZoneMap | null> {
    const pieces = this.#pieces(name);
    const zonesOf = async ({ member }: Piece): Promise<ZoneMap | null> =>
      member && (await this.open(member)).zones(name, grain);
    const { member } = pieces[0]!;
    if (pieces.length === 1 && member?.start === 0 && member.rowCount === this.#range.rowCount)
      return zonesOf(pieces[0]!);
    return this.#lake.cache.get(
      `${contentKey(this.#range)}\0${this.#table.schema.id}\0${name}\0${grain}`,
      async () => joinZones(this.#table.typeOf(name), pieces, await Promise.all(pieces.map(zonesOf))),
      ({ zones, bounds }) => ZONE_BYTES * zones.length + 2 * columnBytes(bounds),
    );
  }

  #pieces(name: string): readonly Piece[] {
    return piecesOf(this.#table, this.#range, this.#table.fieldIdOf(name));
  }

  async #join<Rows extends RowSelection>(
    name: string,
    selected: Rows,
    read: (member: Member, rows: Rows) => Promise<Column>,
  ): Promise<Column> {
    const type = this.#table.typeOf(name);
    const parts = await Promise.all(
      sharesOf(this.#pieces(name), selected).map(({ member, rows }) =>
        member ? read(member, rows) : nullColumn(type, countOf(rows)),
      ),
    );
    return parts.length > 1 ? concatColumns(parts) : (parts[0] ?? nullColumn(type, 0));
  }

  #emptyStretches({ start, end }: Piece): Stretch[] {
    return rangesOf({ size: 0, rowCount: end - start }, []).map((part) => ({
      firstRow: start + part.start,
      rowCount: countOf(part),
      bytes: 0,
      pages: 0,
    }));
  }
}

/** Splits a selection among the pieces that it reaches. */
function sharesOf<Rows extends RowSelection>(pieces: readonly Piece[], selected: Rows): Share<Rows>[] {
  const all: RowSelection = selected;
  const countBefore = (row: number): number =>
    all instanceof Int32Array
      ? firstWhere(0, all.length, (at) => all[at]! >= row)
      : Math.min(Math.max(row, all.start), all.end) - all.start;
  return pieces.flatMap(({ start, end, member }) => {
    const [from, to] = [countBefore(start), countBefore(end)];
    if (from === to) return [];
    const rows = all instanceof Int32Array ? all.subarray(from, to) : { start: all.start + from, end: all.start + to };
    return { member, rows: countedFrom(member?.start ?? 0, rows as Rows), skipped: from };
  });
}

/** The part of a file's stretches that a piece uses, in the rows of the range. */
function within({ start, end, member }: Piece, stretches: readonly Stretch[]): Stretch[] {
  return stretches.flatMap((stretch) => {
    const firstRow = Math.max(start, member!.start + stretch.firstRow);
    const rowCount = Math.min(end, member!.start + stretch.firstRow + stretch.rowCount) - firstRow;
    const bytes = Math.round((stretch.bytes * rowCount) / stretch.rowCount);
    return rowCount > 0 ? { firstRow, rowCount, bytes, pages: stretch.pages } : [];
  });
}
