import type { ManifestEntry } from '../../lake-reader/formats/manifest.ts';
import { ROW_ID } from '../../lake-reader/scan/versions.ts';
import { isNormalFile } from '../../lake-reader/table/row-ranges.ts';

/** The sequence number of a file whose snapshot is not yet known. */
export const UNCOMMITTED = 0n;

/**
 * The files as they enter snapshot `snapshotId`, and the first row id that is free afterwards. A vector or blob file
 * without ids holds rows of the last normal file before it.
 */
export function withRowIds(
  added: readonly ManifestEntry[],
  snapshotId: number,
  firstFree: bigint,
): Readonly<{ added: ManifestEntry[]; nextRowId: bigint }> {
  let nextRowId = firstFree;
  let rangeStart = firstFree;
  const nextOfColumn = new Map<string, bigint>();
  const assign = ({ _FILE_NAME, _ROW_COUNT, _WRITE_COLS }: ManifestEntry['_FILE']): bigint => {
    if (isNormalFile(_FILE_NAME)) {
      nextOfColumn.clear();
      rangeStart = nextRowId;
      nextRowId += _ROW_COUNT;
      return rangeStart;
    }
    const first = nextOfColumn.get(_WRITE_COLS![0]!) ?? rangeStart;
    nextOfColumn.set(_WRITE_COLS![0]!, first + _ROW_COUNT);
    return first;
  };
  const committed = (sequence: bigint): bigint => (sequence === UNCOMMITTED ? BigInt(snapshotId) : sequence);
  const assigned = added.map(({ _FILE, ...entry }) => ({
    ...entry,
    _FILE: {
      ..._FILE,
      _FIRST_ROW_ID: _FILE._FIRST_ROW_ID ?? (_FILE._WRITE_COLS?.includes(ROW_ID.name) ? null : assign(_FILE)),
      _MIN_SEQUENCE_NUMBER: committed(_FILE._MIN_SEQUENCE_NUMBER),
      _MAX_SEQUENCE_NUMBER: committed(_FILE._MAX_SEQUENCE_NUMBER),
    },
  }));
  return { added: assigned, nextRowId };
}
