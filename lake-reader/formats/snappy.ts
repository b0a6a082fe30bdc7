import { snappyUncompress } from 'hyparquet';
import { readVarInt } from 'hyparquet/src/thrift.js';
import { LIMITS } from '../../core/limits.ts';
import { viewOf } from './bytes.ts';

/** Three bytes stand for at most 64. */
const MOST_GROWTH = 22;

export function decompressSnappy(input: Uint8Array): Uint8Array {
  const size = readVarInt({ view: viewOf(input), offset: 0 });
  if (size > Math.min(MOST_GROWTH * input.length, LIMITS.decompressedBytes))
    throw new Error('a snappy block declares an impossible size');
  const output = new Uint8Array(size);
  snappyUncompress(input, output);
  return output;
}
