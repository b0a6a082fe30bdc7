import { RecordBatchStreamWriter } from 'apache-arrow';
import { arrowSchema, toRecordBatch } from '../../core/wire/arrow.ts';
import { type Result, resultColumns } from '../result.ts';
import { distinctNames } from './json.ts';

/** Hands over the writer's buffers as they are made; its own queue would copy them and ignore back-pressure. */
class ChunkWriter extends RecordBatchStreamWriter {
  readonly chunks: Uint8Array[] = [];

  protected override _write(chunk: ArrayBufferView): this {
    if (chunk.byteLength > 0) this.chunks.push(new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength));
    this._position += chunk.byteLength;
    return this;
  }
}

export async function* arrowReply(result: Result): AsyncIterable<Uint8Array> {
  const names = distinctNames(result.columns.map((column) => column.name));
  const schema = arrowSchema(result.columns.map(({ type }, at) => ({ name: names[at]!, type })));
  const writer = new ChunkWriter();
  writer.reset(undefined, schema);
  for await (const batch of result.batches) {
    writer.write(toRecordBatch(schema, batch.rowCount, resultColumns(result, batch)));
    yield* writer.chunks.splice(0);
  }
  writer.finish();
  yield* writer.chunks;
}
