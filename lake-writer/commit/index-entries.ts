import { ADD, type BucketRef, DELETION_VECTORS, type IndexEntry } from '../../lake-reader/formats/manifest.ts';
import type { DeletionFile, IndexFile } from '../jobs/job.ts';

export function indexEntry(ref: BucketRef, type: string, { name, size }: IndexFile, rowCount: number): IndexEntry {
  return {
    ...ref,
    _KIND: ADD,
    _INDEX_TYPE: type,
    _FILE_NAME: name,
    _FILE_SIZE: BigInt(size),
    _ROW_COUNT: BigInt(rowCount),
  };
}

export function deletionEntry(ref: BucketRef, file: DeletionFile): IndexEntry {
  return { ...indexEntry(ref, DELETION_VECTORS, file, file.ranges.length), _DELETIONS_VECTORS_RANGES: file.ranges };
}

/** Whether it is a global index that covers any of the `rowCount` rows from `firstRowId`. */
export function coversAny({ _GLOBAL_INDEX: index }: IndexEntry, firstRowId: number, rowCount: number): boolean {
  return !!index && index._ROW_RANGE_START < firstRowId + rowCount && index._ROW_RANGE_END >= firstRowId;
}

export function indexedFieldIds({ _GLOBAL_INDEX: index }: IndexEntry): number[] {
  return index ? [index._INDEX_FIELD_ID, ...(index._EXTRA_FIELD_IDS ?? [])] : [];
}
