import { MiB } from '../../core/limits.ts';
import { encodeIds, encodeListTable, type SharedValues } from '../../lake-reader/formats/ivf-file.ts';
import type { OutputFile } from '../../lake-reader/storage/storage.ts';
import type { ListCoder, Lists } from './list-coder.ts';

const WRITE_BYTES = 1 * MiB;

export async function writeIndexFile(
  output: OutputFile,
  shared: SharedValues,
  centroids: Uint8Array,
  lists: Lists,
  coder: ListCoder,
): Promise<void> {
  const header = coder.header(shared);
  const entries = Array.from({ length: shared.listCount }, (_, list) => {
    const ids = lists.rows.subarray(lists.starts[list], lists.starts[list + 1]);
    const prefix = encodeIds(header.fields, ids);
    return { prefix, count: ids.length, idBytes: prefix.length - header.fields.listPrefixBytes };
  });
  await output.write(header.bytes, centroids, encodeListTable(header.fields, entries));

  const buffer = new Uint8Array(Math.min(WRITE_BYTES, 2 * shared.vectorCount * header.fields.rowBytes));
  let used = 0;
  for (const [list, { count, prefix }] of entries.entries()) {
    if (count === 0) continue;
    for await (const piece of coder.pieces(lists, list, prefix)) {
      if (used + piece.length <= buffer.length) {
        buffer.set(piece, used);
        used += piece.length;
      } else {
        await output.write(buffer.subarray(0, used), piece);
        used = 0;
      }
    }
  }
  await output.write(buffer.subarray(0, used));
}
