import { bytesColumn, type Column, listColumn } from '../columns/column.ts';
import { type ArrayType, STRING } from '../types.ts';

export const WORDS: ArrayType = { kind: 'array', element: STRING };

const LETTER = String.raw`[\p{L}\p{N}]`;
/** The letters of scripts that put no spaces between words, with the signs that lengthen and voice kana. */
const UNSPACED = String.raw`[${LETTER}&&[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\u30fc\uff70\uff9e\uff9f]]`;
const SPACED = `[${LETTER}--${UNSPACED}]`;
/** The segmenter copies its input for each word, so a run is cut before that turns quadratic. */
const LONGEST_RUN = 1000;

const RUNS = String.raw`(${UNSPACED}[${UNSPACED}\p{M}]{0,${LONGEST_RUN}})|${SPACED}[${SPACED}\p{M}]*`;

// Made on first use, since either would slow every start.
let runs: RegExp | undefined;
let segmenter: Intl.Segmenter | undefined;

/** The words of any text: runs of letters and digits, cut further by dictionary where a script has no spaces. */
export function unicodeWords(text: string): string[] {
  runs ??= new RegExp(RUNS, 'gv');
  const words: string[] = [];
  for (let found = runs.exec(text); found; found = runs.exec(text)) {
    if (found[1] === undefined) {
      // Through upper case, so that ß is ss and both small sigmas are one.
      words.push(found[0].normalize('NFKC').toLowerCase().toUpperCase().toLowerCase());
      continue;
    }
    segmenter ??= new Intl.Segmenter('en', { granularity: 'word' });
    for (const { segment } of segmenter.segment(found[0])) words.push(segment.normalize('NFKC'));
  }
  return words;
}

const FIRST_NON_ASCII = 0x80;
/** A byte's lower case, or 0 if it parts words. Bytes past ASCII stay, for `unicodeWords` to judge. */
const FOLDED = Uint8Array.from({ length: 256 }, (_, byte) => {
  if (byte >= FIRST_NON_ASCII) return byte;
  const lower = String.fromCharCode(byte).toLowerCase();
  return /[a-z\d]/.test(lower) ? lower.charCodeAt(0) : 0;
});

/** The words of each text, as `unicodeWords` gives them. Words of plain ASCII never become strings. */
export function wordsIn({ values, offsets, nulls, length }: Column): Column {
  const source = Buffer.from(values.buffer, values.byteOffset, values.byteLength);
  const last = offsets[length]!;
  let bytes = Buffer.alloc(last - offsets[0]!);
  // A word and what parts it from the next take two bytes at least.
  const ends = new Int32Array(((bytes.length + length) >>> 1) + 1);
  const firstWords = new Int32Array(length + 1);
  let count = 0;
  for (let row = 0; row < length; row++) {
    const end = nulls?.[row] ? 0 : offsets[row + 1]!;
    for (let at = offsets[row]!; at < end; at++) {
      const start = at;
      let filled = ends[count]!;
      let bits = 0;
      for (; at < end; at++) {
        const folded = FOLDED[source[at]!]!;
        if (folded === 0) break;
        bytes[filled++] = folded;
        bits |= folded;
      }
      if (bits < FIRST_NON_ASCII) {
        if (bits !== 0) ends[++count] = filled;
        continue;
      }
      for (const word of unicodeWords(source.toString('utf8', start, at))) {
        const needed = ends[count]! + Buffer.byteLength(word) + last - at;
        if (needed > bytes.length) bytes = Buffer.concat([bytes], 2 * needed);
        ends[count + 1] = ends[count]! + bytes.write(word, ends[count]!);
        count++;
      }
    }
    firstWords[row + 1] = count;
  }
  const spelled = new Uint8Array(bytes.buffer, bytes.byteOffset, ends[count]);
  return listColumn(WORDS, firstWords, bytesColumn(STRING, ends.subarray(0, count + 1), spelled), nulls);
}
