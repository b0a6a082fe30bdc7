import type { Column } from './column.ts';

/** Which entry of a dictionary each string of a column was taken from. Equal codes mean equal strings. */
export type DictionaryCodes = Readonly<{ dictionary: object; codes: Int32Array }>;

/**
 * Keyed by the memory of a column's offsets. A slice shares that, and knows its first row from where its view begins,
 * while anything that reorders rows makes new offsets. So a column carries no field that could go stale.
 */
const byOffsets = new WeakMap<ArrayBufferLike, DictionaryCodes & Pick<Column, 'values'>>();

/** For a new column of strings, whose offsets begin their buffer. */
export function noteDictionaryCodes({ offsets, values }: Column, codes: DictionaryCodes): void {
  byOffsets.set(offsets.buffer, { ...codes, values });
}

export function dictionaryCodesOf({ offsets, values, length }: Column): DictionaryCodes | null {
  const known = byOffsets.get(offsets.buffer);
  const first = offsets.byteOffset / Int32Array.BYTES_PER_ELEMENT;
  // A function such as upper() may keep the offsets and change the bytes.
  return known?.values === values
    ? { dictionary: known.dictionary, codes: known.codes.subarray(first, first + length) }
    : null;
}
