import { encodeIds, encodeListTable, type SharedValues } from '../../lake-reader/formats/ivf-file.ts';
import type { OutputFile } from '../../lake-reader/storage/storage.ts';
import type { ListCoder, Lists } from './list-coder.ts';
import { PieceWriter } from './piece-writer.ts';

export async function writeIndexFile(
  output: OutputFile,
  shared: SharedValues,
  lists: Lists,
  coder: ListCoder,
): Promise<void> {
  const header = coder.head(shared);
  const entries = Array.from({ length: shared.listCount }, (_, list) => {
    const ids = lists.rows.subarray(lists.starts[list], lists.starts[list + 1]);
    const prefix = encodeIds(header.fields, ids);
    return { prefix, count: ids.length, idBytes: prefix.length - header.fields.listPrefixBytes };
  });
  const writer = new PieceWriter(output, shared.vectorCount * header.fields.rowBytes);
  await writer.write(...header.sections, encodeListTable(header.fields, entries));
  for (const [list, { count, prefix }] of entries.entries()) {
    if (count > 0) for await (const piece of coder.pieces(lists, list, prefix)) await writer.write(piece);
  }
  await writer.finish();
}
