import { compactColumn } from '../../core/columns/select.ts';
import { type Chunk, spareChunks } from '../../core/spare-buffers.ts';
import { encodeColumns } from '../../core/wire/columns.ts';
import { encodeFrame } from '../../core/wire/frames.ts';
import { type Result, resultColumns } from '../result.ts';

const jsonFrame = (kind: 'fields' | 'done', value: unknown): Uint8Array[] =>
  encodeFrame(kind, [Buffer.from(JSON.stringify(value))]);

/** For Grebe's own clients, which get the same result as they would from an engine in their process. */
export async function* columnsReply(result: Result): AsyncIterable<Chunk> {
  yield Buffer.concat(jsonFrame('fields', { columns: result.columns, notice: result.notice }));
  for await (const batch of result.batches) {
    const columns = resultColumns(result, batch).map(compactColumn);
    yield* [...encodeFrame('batch', encodeColumns(batch.rowCount, columns)), ...spareChunks(batch)];
  }
  yield Buffer.concat(jsonFrame('done', result.stats));
}
