import { BATCH_BYTES } from '../../core/limits.ts';
import type { SqlType } from '../../core/types.ts';
import type { DataFile } from '../table/scan-unit.ts';

/** Rows `start` to `end` of a file. */
export type FileRange = Readonly<{ start: number; end: number }>;

const MAX_RANGE_ROWS = 65_536;

/** Cuts a file into ranges whose given columns make a batch of about `BATCH_BYTES`. */
export function rangesOf(file: Pick<DataFile, 'size' | 'rowCount'>, types: readonly SqlType[]): FileRange[] {
  const vectorBytes = types.reduce((sum, type) => sum + 4 * ((type.kind === 'array' && type.dimension) || 0), 0);
  // The types do not tell how wide strings and lists are, but the file's size bounds them, short of compression.
  const variable = types.some((type) => ['string', 'bytes', 'array', 'map', 'row'].includes(type.kind));
  const rowBytes = Math.max(vectorBytes, variable ? file.size / file.rowCount : 0);
  const step = Math.min(MAX_RANGE_ROWS, Math.ceil(BATCH_BYTES / rowBytes));
  return Array.from({ length: Math.ceil(file.rowCount / step) }, (_, at) => ({
    start: at * step,
    end: Math.min((at + 1) * step, file.rowCount),
  }));
}
