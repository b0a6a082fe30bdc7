import type { Batch, ColumnId } from '../../core/columns/batch.ts';
import { fixedColumn } from '../../core/columns/column.ts';
import { ROW_ADDRESS } from '../../core/operators/scan-columns.ts';
import type { ReadStats } from '../../core/read-stats.ts';
import type { Lake } from './data-file-reader.ts';
import { fetchRows, lastStartingBy } from './fetch.ts';
import type { PlacedView } from './rows.ts';

/** What a scan would give of the rows at these ascending addresses: those that are not deleted, with their addresses. */
export async function* takeRows(
  lake: Lake,
  views: readonly PlacedView[],
  wanted: Float64Array,
  names: readonly ColumnId[],
  stats: ReadStats,
): AsyncIterable<Batch> {
  const addresses = wanted.filter((address) => {
    const { view, firstRow } = lastStartingBy(views, address);
    const { live, firstRow: inUnit } = lastStartingBy(view.files, address - firstRow);
    return live?.has(address - firstRow - inUnit) ?? true;
  });
  if (addresses.length === 0) return;
  const columns = new Map(await fetchRows(lake, views, addresses, names, stats));
  yield { rowCount: addresses.length, columns: columns.set(ROW_ADDRESS.id, fixedColumn(ROW_ADDRESS.type, addresses)) };
}
