import type { FileHandle } from 'node:fs/promises';
import * as arrow from 'apache-arrow';
import { GrebeError } from '../../core/errors.ts';
import { GiB, LIMITS, MiB } from '../../core/limits.ts';
import { columnFromArrow, firstRows } from './arrow-columns.ts';
import './arrow-library.ts';
import { ByteReader } from './byte-reader.ts';
import { type Input, isStream, type Rows, readingFile } from './input.ts';

const FILE_MAGIC = 'ARROW1';
const CONTINUATION = -1;
const METADATA_BYTES = 64 * MiB;

/** Reads either form of Arrow IPC: a stream, or a file (Feather), whose schema is in its footer. */
export async function* readArrow(input: Input): AsyncIterable<Rows> {
  const reader = new ByteReader(input);
  const isFile = String(await reader.peek(FILE_MAGIC.length)) === FILE_MAGIC;
  const batches = isFile
    ? readingFile(isStream(input.source) ? reader.rest() : input.source, (file) => fileBatches(input, file))
    : await arrow.RecordBatchReader.from(messages(reader));
  for await (const { schema, data } of batches) {
    yield {
      rowCount: data.length,
      columns: schema.fields.map(({ name }, at) => [
        name,
        firstRows(columnFromArrow(data.children[at]!, name), data.length),
      ]),
    };
  }
}

function requireBatchSize(bytes: number): void {
  if (bytes <= LIMITS.arrowBatchBytes) return;
  const problem = `An Arrow record batch is over ${LIMITS.arrowBatchBytes / GiB} GiB.`;
  throw new GrebeError('LIMIT_EXCEEDED', `${problem} Write smaller ones, as max_chunksize does in pyarrow.`);
}

async function* fileBatches(input: Input, file: FileHandle): AsyncIterable<arrow.RecordBatch> {
  const reader = await (await arrow.RecordBatchReader.from(file)).open();
  if (!reader.isFile()) throw new Error('it is cut short');
  for (const [at, { bodyLength }] of [...reader.footer!.recordBatches()].entries()) {
    requireBatchSize(bodyLength);
    const batch = await reader.readRecordBatch(at);
    if (!batch) throw new Error('its footer lists a batch that it lacks');
    input.onRead?.(bodyLength);
    yield batch;
  }
  if (reader.numRecordBatches === 0) yield new arrow.RecordBatch(reader.schema, undefined);
}

/** Hands the library whole messages. Alone, it takes any size and reads a stream that is cut between two as whole. */
async function* messages(reader: ByteReader): AsyncIterable<Uint8Array> {
  for (;;) {
    const prefix = await reader.readExactly(8);
    const length = prefix.readInt32LE(4);
    if (prefix.readInt32LE() !== CONTINUATION || length >>> 0 > METADATA_BYTES) {
      throw new Error('it holds something other than Arrow messages');
    }
    if (length === 0) break;
    const metadata = await reader.readExactly(length);
    const { bodyLength } = arrow.Message.decode(metadata);
    requireBatchSize(bodyLength);
    const body = await reader.readExactly(bodyLength);
    yield Buffer.concat([prefix, metadata]);
    yield body;
  }
  if ((await reader.read(1)).length > 0) throw new Error('more follows the end of its stream');
}
