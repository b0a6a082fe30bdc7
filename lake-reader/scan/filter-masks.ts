import { RowMask } from '../../core/columns/row-mask.ts';
import { columnsUsedBy, type Expr } from '../../core/expressions/expr.ts';
import { splitMatches } from '../../core/expressions/matches.ts';
import { addReadStats, emptyReadStats, type ReadStats } from '../../core/read-stats.ts';
import { contentKey } from '../merge/overlay.ts';
import { matchedRows } from '../terms/matched-rows.ts';
import type { ViewFile } from './bucket-view.ts';
import { DataFileReader, type Lake } from './data-file-reader.ts';
import { fileMayMatch } from './key-filter.ts';
import { rangesOf } from './ranges.ts';
import { selectRows } from './select-rows.ts';
import type { TableColumns } from './table-columns.ts';

/** A filter with its `filterKey`. */
export type KeyedFilter = Readonly<{ condition: Expr; key: string }>;

/** `vectorBytes` is what the filter touched of vector columns, which counts for every query that uses the mask. */
export type FilterMask = Readonly<{ mask: RowMask; vectorBytes: number }>;

/** The live rows of a file that pass a filter. */
export async function filterMask(
  lake: Lake,
  table: TableColumns,
  { file, live }: ViewFile,
  { condition, key }: KeyedFilter,
  stats: ReadStats,
): Promise<FilterMask> {
  if (live?.count === 0 || !fileMayMatch(table, file, condition)) {
    return { mask: RowMask.none(file.rowCount), vectorBytes: 0 };
  }
  const evaluate = async (kept: RowMask | null): Promise<FilterMask> => {
    const { matches, rest } = splitMatches(condition);
    const matched = matches && (await matchedRows({ lake, table, file, stats }, matches));
    const among = matched && kept ? matched.intersection(kept) : (matched ?? kept);
    if (!rest) return { mask: among!, vectorBytes: 0 };
    const reader = await DataFileReader.open(lake, table, file);
    const mask = RowMask.none(file.rowCount);
    const read = emptyReadStats();
    const types = [...columnsUsedBy([rest])].map((name) => table.typeOf(name));
    for (const range of rangesOf(file, types)) {
      const rows = await selectRows(reader, among, range, rest, read);
      if (rows instanceof Int32Array) mask.addNew(rows);
      else mask.addFrom(null, rows.start, rows.end, rows.start);
    }
    addReadStats(stats, { ...read, vectorBytesRead: 0 });
    return { mask, vectorBytes: read.vectorBytesRead };
  };
  try {
    // Taken over all stored rows, the mask outlasts the commits that delete some.
    const stored = await lake.cache.perFilter.get(
      `${contentKey(file)}\0${table.schema.id}\0${key}`,
      () => evaluate(null),
      ({ mask }) => mask.words.byteLength + key.length,
    );
    return live ? { ...stored, mask: stored.mask.intersection(live) } : stored;
  } catch (error) {
    // A replaced row must not fail the query.
    if (live) return evaluate(live);
    throw error;
  }
}
