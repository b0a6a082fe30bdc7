import { MiB } from '../../core/limits.ts';
import { viewOf } from '../../lake-reader/formats/bytes.ts';
import { bitWidthOf, RleEncoder } from '../../lake-reader/parquet/rle.ts';
import { copyWords, LENGTH_BYTES } from './plain.ts';

/** A reader decodes the whole dictionary to get one value. */
const MAX_DICTIONARY_BYTES = 1 * MiB;
const GOLDEN_RATIO = 0x9e3779b1;

export type PlainValues = Readonly<{ bytes: Uint8Array; count: number }>;
/** `pages` hold what replaces each page's values. */
export type DictionaryEncoded = Readonly<{ entries: PlainValues; pages: readonly Uint8Array[] }>;

/**
 * Gives a chunk's pages one dictionary. Null from the first page at which that would make them no smaller.
 * Values are compared as their PLAIN bytes, so that one routine serves every type and -0.0 stays apart from 0.0.
 */
export function encodeWithDictionary(pages: readonly PlainValues[], lengthPrefixed: boolean): DictionaryEncoded | null {
  const totalBytes = pages.reduce((sum, page) => sum + page.bytes.length, 0);
  const dictionary = new Dictionary(Math.min(totalBytes, MAX_DICTIONARY_BYTES));
  const encoded: Uint8Array[] = [];
  let savedBytes = 0;
  for (const page of pages) {
    const numbers = dictionary.numberValues(page, lengthPrefixed);
    if (!numbers) return null;
    const bitWidth = Math.max(1, bitWidthOf(Math.max(0, dictionary.count - 1)));
    savedBytes += page.bytes.length - (page.count * bitWidth) / 8;
    if (savedBytes < dictionary.size) return null;
    encoded.push(encodeNumbers(numbers, bitWidth));
  }
  return dictionary.count > 0 ? { entries: dictionary.entries(), pages: encoded } : null;
}

function encodeNumbers(numbers: Int32Array, bitWidth: number): Uint8Array {
  const runs = new RleEncoder(bitWidth);
  for (let at = 0; at < numbers.length; at++) runs.push(numbers[at]!, 1);
  return Buffer.concat([Uint8Array.of(bitWidth), runs.finish()]);
}

/** An open-addressing hash table over the bytes of the dictionary page. */
class Dictionary {
  count = 0;
  size = 0;
  readonly #page: DataView;
  /** Where each entry begins in the page. */
  readonly #starts: Int32Array;
  /** An entry's number plus one, or 0 where the slot is free. */
  readonly #slots: Int32Array;

  constructor(capacityBytes: number) {
    const maxEntries = Math.ceil(capacityBytes / 4);
    this.#page = new DataView(new ArrayBuffer(capacityBytes));
    this.#starts = new Int32Array(maxEntries);
    this.#slots = new Int32Array(2 << bitWidthOf(maxEntries));
  }

  entries(): PlainValues {
    return { bytes: new Uint8Array(this.#page.buffer, 0, this.size), count: this.count };
  }

  /** Each value's entry, added if it is new. Null once the dictionary is full. */
  numberValues({ bytes, count }: PlainValues, lengthPrefixed: boolean): Int32Array | null {
    const values = viewOf(bytes);
    const numbers = new Int32Array(count);
    const slots = this.#slots;
    const hashShift = Math.clz32(slots.length) + 1;
    const fixedWidth = (bytes.length / count) | 0;
    for (let at = 0, start = 0; at < count; at++) {
      const width = lengthPrefixed ? LENGTH_BYTES + values.getInt32(start, true) : fixedWidth;
      let slot = hashOf(values, start, width) >>> hashShift;
      while (slots[slot] !== 0 && !isSame(this.#page, this.#starts[slots[slot]! - 1]!, values, start, width)) {
        slot = (slot + 1) & (slots.length - 1);
      }
      if (slots[slot] === 0) {
        if (this.size + width > this.#page.byteLength) return null;
        this.#add(values, start, width);
        slots[slot] = this.count;
      }
      numbers[at] = slots[slot]! - 1;
      start += width;
    }
    return numbers;
  }

  #add(values: DataView, start: number, width: number): void {
    copyWords(values, start, this.#page, this.size, width);
    this.#starts[this.count++] = this.size;
    this.size += width;
  }
}

// Every value has four bytes or more. They are visited four at a time, the last word overlapping the one before it.

function hashOf(values: DataView, start: number, width: number): number {
  let hash = 0;
  for (let at = 0; at < width; at += 4) {
    hash = Math.imul(hash ^ values.getInt32(start + Math.min(at, width - 4), true), GOLDEN_RATIO);
    hash ^= hash >>> 15;
  }
  return Math.imul(hash, GOLDEN_RATIO);
}

/** Values of different widths differ in their first word, which is their length. */
function isSame(left: DataView, leftStart: number, right: DataView, rightStart: number, width: number): boolean {
  for (let at = 0; at < width; at += 4) {
    const word = Math.min(at, width - 4);
    if (left.getInt32(leftStart + word, true) !== right.getInt32(rightStart + word, true)) return false;
  }
  return true;
}
