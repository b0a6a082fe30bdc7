import { type Chunk, spareChunks } from '../../core/spare-buffers.ts';
import { ArrowStreamWriter } from '../../core/wire/arrow.ts';
import { type Result, resultColumns } from '../result.ts';
import { distinctNames } from './json.ts';

export async function* arrowReply(result: Result): AsyncIterable<Chunk> {
  const names = distinctNames(result.columns.map((column) => column.name));
  const writer = new ArrowStreamWriter(result.columns.map(({ type }, at) => ({ name: names[at]!, type })));
  for await (const batch of result.batches)
    yield* [...writer.encode(batch.rowCount, resultColumns(result, batch)), ...spareChunks(batch)];
  yield* writer.end();
}
