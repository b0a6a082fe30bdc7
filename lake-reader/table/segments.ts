import { COMPACTED, type DataFileMeta, type IndexEntry } from '../formats/manifest.ts';
import { decodeSegmentSource, type SegmentSource } from '../formats/segment-source.ts';
import type { VectorIndex } from './options.ts';

export type ValidSegment = Readonly<{ entry: IndexEntry; level: number; files: readonly DataFileMeta[] }>;

/** The files of a level that its segment must cover, in the order that its ids count them. */
export function indexableFiles(files: readonly DataFileMeta[], level: number): DataFileMeta[] {
  return files
    .filter((file) => level > 0 && file._LEVEL === level && file._FILE_SOURCE === COMPACTED)
    .sort((a, b) => (a._FILE_NAME < b._FILE_NAME ? -1 : 1));
}

/**
 * The segments of a bucket that can be searched: those built from exactly the files now in their level, and with no
 * rival for that level. `files` must be the whole bucket, since a pruned list would make a good segment look stale.
 */
export function validSegments(
  index: VectorIndex,
  files: readonly DataFileMeta[],
  entries: readonly IndexEntry[],
): ValidSegment[] {
  const matching = entries.flatMap((entry) => {
    const source =
      entry._INDEX_TYPE === index.type && entry._GLOBAL_INDEX?._INDEX_FIELD_ID === index.field.id && sourceOf(entry);
    if (!source) return [];
    const current = indexableFiles(files, source.level);
    const same =
      current.length === source.files.length &&
      current.every(
        (file, at) => file._FILE_NAME === source.files[at]!.name && file._ROW_COUNT === source.files[at]!.rowCount,
      );
    return same && current.length > 0 ? [{ entry, level: source.level, files: current }] : [];
  });
  return matching.filter((segment) => !matching.some((other) => other !== segment && other.level === segment.level));
}

function sourceOf(entry: IndexEntry): SegmentSource | null {
  try {
    return decodeSegmentSource(entry._GLOBAL_INDEX!._SOURCE_META!);
  } catch {
    // Upstream counts such a segment as stale too; its level is searched exactly.
    return null;
  }
}
