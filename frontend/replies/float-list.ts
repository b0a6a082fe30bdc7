// A reply with vectors is almost all this. Their elements are mostly fractions of 7 to 9 digits, with signs and lengths
// that no branch predictor can guess, so those are written without branching, in about half of `writeFloat`'s time.

import { wordsOf } from '../../core/columns/select.ts';
import { FLOAT_TEXT_BYTES, writeFloat } from '../../core/text/float-digits.ts';
import { viewOf } from '../../lake-reader/formats/bytes.ts';
import type { ByteSink } from './byte-sink.ts';

const MINUS = 45;
const DIGIT_ZERO = 48;
const asWord = (text: string): number => Buffer.from(text).readInt32BE();
const ZERO_POINT_ZEROS = asWord('0.00');
const ZEROS = asWord('0000');

/** Below this a float is written with an exponent. */
const LEAST_PLAIN = 1e-6;
const POWERS_OF_TEN = Float64Array.from({ length: 16 }, (_, exponent) => Number(`1e${exponent}`));
/** By a float's binary exponent: the decimals that give nine digits to the greatest float with it. */
const DECIMALS = new Int8Array(128).map((_, biased) => 9 - Math.ceil((biased - 126) * Math.log10(2)));
/** The four digits of each number below 10,000, as a big-endian word. Made on first use, which keeps start-up quick. */
let quads: Int32Array | undefined;

function digitsOf(number: number): number {
  const digit = (place: number): number => ((number / place) | 0) % 10;
  return ZEROS + (digit(1000) << 24) + (digit(100) << 16) + (digit(10) << 8) + digit(1);
}

/** The floats from `start` to `end` with one or two bytes between them, and NaN and Infinity in `quote`. */
export function writeFloatList(
  values: Float32Array,
  start: number,
  end: number,
  sink: ByteSink,
  separator = ',',
  quote = '"',
): void {
  sink.reserve((end - start) * (FLOAT_TEXT_BYTES + separator.length));
  quads ??= new Int32Array(10_000).map((_, number) => digitsOf(number));
  const { bytes } = sink;
  const view = viewOf(bytes);
  const words = wordsOf(values);
  const gap = (separator.charCodeAt(0) << 8) | separator.charCodeAt(1);
  let filled = sink.length;
  for (let at = start; at < end; at++) {
    if (at > start) {
      view.setUint16(filled, gap);
      filled += separator.length;
    }
    const value = values[at]!;
    const fractionEnd = writeLongFraction(value, words[at]!, view, filled, quads);
    if (fractionEnd > 0) filled = fractionEnd;
    else if (Number.isFinite(value)) filled = writeFloat(value, bytes, filled);
    else filled += bytes.write(`${quote}${value}${quote}`, filled);
  }
  sink.length = filled;
}

/** Returns where the text ends, or 0 if the value is of another kind. */
function writeLongFraction(value: number, bits: number, view: DataView, start: number, quads: Int32Array): number {
  const magnitude = Math.abs(value);
  if (!(magnitude >= LEAST_PLAIN && magnitude < 1)) return 0;
  let decimals = DECIMALS[(bits >> 23) & 0x7f]!;
  decimals += +(magnitude * POWERS_OF_TEN[decimals]! < 1e8);
  if (readsBack(magnitude, decimals - 3)) return 0;

  // Nine digits always read back. Each of these is 1 if one fewer does too.
  const eightDo = readsBack(magnitude, decimals - 1);
  const sevenDo = readsBack(magnitude, decimals - 2) & eightDo;
  const dropped = eightDo + sevenDo;
  const nine = Math.imul(rounded(magnitude, decimals - dropped), POWERS_OF_TEN[dropped]!);

  view.setUint8(start, MINUS);
  const zero = start + (bits >>> 31);
  view.setInt32(zero, ZERO_POINT_ZEROS);
  view.setInt32(zero + 4, ZEROS);
  const end = zero + 2 + decimals;
  const firstFive = (nine / 10_000) | 0;
  const first = (firstFive / 10_000) | 0;
  view.setUint8(end - 9, DIGIT_ZERO + first);
  view.setInt32(end - 8, quads[firstFive - first * 10_000]!);
  view.setInt32(end - 4, quads[nine - firstFive * 10_000]!);
  return end - dropped;
}

const rounded = (magnitude: number, decimals: number): number => (magnitude * POWERS_OF_TEN[decimals]! + 0.5) | 0;

const readsBack = (magnitude: number, decimals: number): number =>
  +(Math.fround(rounded(magnitude, decimals) / POWERS_OF_TEN[decimals]!) === magnitude);
