import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { GrebeError } from '../../../core/errors.ts';
import { MiB } from '../../../core/limits.ts';
import { ByteReader } from '../byte-reader.ts';
import { type Input, unreadable } from '../input.ts';

/** Small enough that parsing one does not hold up other requests. */
export const BLOCK_BYTES = 1 * MiB;

const BYTE_ORDER_MARKS = { efbbbf: 'utf-8', fffe: 'utf-16le', feff: 'utf-16be' };

/** The text as UTF-8 without a byte-order mark. Its bytes are checked later, where an error can name line and column. */
export async function* textBlocks(input: Input): AsyncIterable<Buffer> {
  let reader = new ByteReader(input);
  if ((await reader.peek(2)).toString('hex') === '1f8b') {
    // An error reaches the reader of the last stream, so the callback has nothing to do.
    reader = new ByteReader({
      source: pipeline(Readable.from(reader.rest(), { objectMode: false }), createGunzip(), () => {}),
    });
  }
  const head = (await reader.peek(3)).toString('hex');
  const [mark = '', marked] = Object.entries(BYTE_ORDER_MARKS).find(([bytes]) => head.startsWith(bytes)) ?? [];
  await reader.read(mark.length / 2);
  const decoder = decoderOf(marked ?? input.encoding ?? 'utf-8');
  if (decoder.encoding !== 'utf-8') reader = new ByteReader({ source: transcode(reader.rest(), decoder) });
  if ((await reader.peek(8)).includes(0)) {
    throw unreadable(
      input,
      'it is binary, or UTF-16 without a byte-order mark',
      `Check the format. ${ENCODING_REMEDY}`,
    );
  }
  for (let block = await reader.read(BLOCK_BYTES); block.length > 0; block = await reader.read(BLOCK_BYTES))
    yield block;
}

export const ENCODING_REMEDY = 'Save the text as UTF-8, or name its encoding with --encoding or a charset.';

function decoderOf(encoding: string): TextDecoder {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch {
    const remedy = 'Give one such as utf-8, utf-16le or windows-1252.';
    throw new GrebeError('INVALID_ARGUMENT', `There is no encoding ${encoding}. ${remedy}`);
  }
}

async function* transcode(chunks: AsyncIterable<Uint8Array>, decoder: TextDecoder): AsyncIterable<Uint8Array> {
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
  yield Buffer.from(decoder.decode());
}
