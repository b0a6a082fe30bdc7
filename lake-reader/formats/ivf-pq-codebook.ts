import { BYTE_WORDS } from '../../core/kernels/constants.ts';

// Product quantization, as IVF-PQ and DiskANN store it. A vector is cut into chunks, and its code names the nearest of
// each chunk's words. Two 4-bit numbers share a byte, with the earlier chunk's in the low half.

export type Codebook = Readonly<{
  bits: 4 | 8;
  /** Each chunk's first component, and then the dimension. */
  starts: Int32Array;
  /** For each chunk; for each word; for each component. */
  words: Float32Array;
}>;

export function pqCodeBytes({ chunks, bits }: Readonly<{ chunks: number; bits: number }>): number {
  return Math.ceil((chunks * bits) / 8);
}

/** The first chunks take the components that are left over. */
export function evenChunks(dimension: number, chunks: number): Int32Array {
  const width = Math.floor(dimension / chunks);
  return new Int32Array(chunks + 1).map((_, chunk) => chunk * width + Math.min(chunk, dimension % chunks));
}

/** The 8-bit codebook that decodes the same bytes alike, so that a search need know no other kind. */
export function byteCodebook(codebook: Codebook): Codebook {
  if (codebook.bits === 8) return codebook;
  const { starts, words } = codebook;
  const last = starts.length - 1;
  const paired = starts.filter((_, chunk) => chunk % 2 === 0 || chunk === last);
  const joined = new Float32Array(starts[last]! * BYTE_WORDS);
  let written = 0;
  for (let pair = 0; pair < last; pair += 2) {
    for (let byte = 0; byte < BYTE_WORDS; byte++) {
      for (let chunk = pair, rest = byte; chunk < Math.min(pair + 2, last); chunk++, rest >>= 4) {
        const width = starts[chunk + 1]! - starts[chunk]!;
        const word = starts[chunk]! * 16 + (rest & 15) * width;
        for (let at = 0; at < width; at++) joined[written++] = words[word + at]!;
      }
    }
  }
  return { bits: 8, starts: paired, words: joined };
}
