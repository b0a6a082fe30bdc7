import { isAscii } from 'node:buffer';
import { bytesColumn, type Column, fixedColumn } from '../../columns/column.ts';
import { columnOf, valuesOf } from '../../columns/values.ts';
import { BOOLEAN, INT, type SqlType, STRING } from '../../types.ts';
import { toCount, toText } from '../coerce.ts';
import { call, type FunctionDefinition } from '../definition.ts';
import { checkComputedBytes, type Kernel, type KernelInput, nullOnNull, stepOf, testRows } from '../kernel.ts';

const SPACE = 0x20;

function continuesCharacter(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}

/** Where the UTF-8 character after the one at `at` starts. */
export function nextCharacter(bytes: Uint8Array, at: number, end: number): number {
  let next = at + 1;
  while (next < end && continuesCharacter(bytes[next]!)) next++;
  return next;
}

function skipCharacters(bytes: Uint8Array, start: number, end: number, count: number): number {
  let at = start;
  for (let skipped = 0; skipped < count && at < end; skipped++) at = nextCharacter(bytes, at, end);
  return at;
}

function countCharacters(bytes: Uint8Array, start: number, end: number): number {
  let count = 0;
  for (let at = start; at < end; at++) if (!continuesCharacter(bytes[at]!)) count++;
  return count;
}

const startOf = (text: Column, row: number): number => text.offsets[row * stepOf(text)]!;
const endOf = (text: Column, row: number): number => text.offsets[row * stepOf(text) + 1]!;
const numberAt = (numbers: Column, row: number): number => numbers.values[row * stepOf(numbers)] as number;

function bindTexts(type: SqlType): FunctionDefinition['bind'] {
  return (args, name) => call(name, args.map(toText), type);
}

const bindTextAndCounts: FunctionDefinition['bind'] = ([text, ...counts], name) =>
  call(name, [toText(text!), ...counts.map((count) => toCount(count, name))], STRING);

function measure(size: (bytes: Uint8Array, start: number, end: number) => number): Kernel {
  return ([text], { length, nulls }) => {
    const sizes = new Int32Array(length);
    for (let row = 0; row < length; row++) {
      sizes[row] = size(text!.values as Uint8Array, startOf(text!, row), endOf(text!, row));
    }
    return fixedColumn(INT, sizes, nulls);
  };
}

/** A stretch of `bytes`. One is reused for all rows. */
type Span = { readonly bytes: Uint8Array; start: number; end: number };

/** A part of each string: what `shrink` leaves of its span. */
function parts(text: Column, { length, nulls }: KernelInput, shrink: (span: Span, row: number) => void): Column {
  const most =
    text.length === 1 ? length * (endOf(text, 0) - startOf(text, 0)) : text.offsets[length]! - text.offsets[0]!;
  checkComputedBytes('A string function', most);
  const bytes = new Uint8Array(most);
  const offsets = new Int32Array(length + 1);
  const span: Span = { bytes: text.values as Uint8Array, start: 0, end: 0 };
  let filled = 0;
  for (let row = 0; row < length; row++) {
    span.start = startOf(text, row);
    span.end = endOf(text, row);
    shrink(span, row);
    for (let at = span.start; at < span.end; at++) bytes[filled++] = span.bytes[at]!;
    offsets[row + 1] = filled;
  }
  return bytesColumn(STRING, offsets, bytes.subarray(0, filled), nulls);
}

function keepCharacters(span: Span, position: number, count: number): void {
  const skipped = position < 0 ? countCharacters(span.bytes, span.start, span.end) + position : position - 1;
  span.start = skipped < 0 ? span.end : skipCharacters(span.bytes, span.start, span.end, skipped);
  span.end = skipCharacters(span.bytes, span.start, span.end, count);
}

function trimming(name: string, fromStart: boolean, fromEnd: boolean, summary: string): FunctionDefinition {
  return {
    name,
    usage: `${name}(text)`,
    summary,
    arity: [1, 1],
    bind: bindTexts(STRING),
    evaluate: nullOnNull(([text], input) =>
      parts(text!, input, (span) => {
        while (fromStart && span.start < span.end && span.bytes[span.start] === SPACE) span.start++;
        while (fromEnd && span.start < span.end && span.bytes[span.end - 1] === SPACE) span.end--;
      }),
    ),
  };
}

function casing(name: string, alias: string, change: (text: string) => string): FunctionDefinition {
  return {
    name,
    aliases: [alias],
    usage: `${name}(text)`,
    summary: `The text in ${name} case, by Unicode's rules.`,
    arity: [1, 1],
    bind: bindTexts(STRING),
    evaluate: nullOnNull(([text], { length, nulls }) => {
      const first = text!.offsets[0]!;
      const bytes = (text!.values as Uint8Array).subarray(first, text!.offsets[length]);
      if (!isAscii(bytes)) {
        return columnOf(
          STRING,
          valuesOf(text!).map((value) => value && change(value as string)),
        );
      }
      // ASCII keeps its length, so all rows change as one string.
      const changed = new TextEncoder().encode(change(new TextDecoder().decode(bytes)));
      return bytesColumn(
        STRING,
        text!.offsets.map((offset) => offset - first),
        changed,
        nulls,
      );
    }),
  };
}

const concatenate: Kernel = (texts, { length, nulls }) => {
  const total = texts.reduce(
    (sum, text) => sum + (text.offsets[text.length]! - text.offsets[0]!) * (length / text.length),
    0,
  );
  checkComputedBytes('concat', total);
  const bytes = new Uint8Array(total);
  const offsets = new Int32Array(length + 1);
  let filled = 0;
  for (let row = 0; row < length; row++) {
    for (const text of texts) {
      const source = text.values as Uint8Array;
      for (let at = startOf(text, row), end = endOf(text, row); at < end; at++) bytes[filled++] = source[at]!;
    }
    offsets[row + 1] = filled;
  }
  return bytesColumn(STRING, offsets, bytes, nulls);
};

function affix(name: string, atEnd: boolean): FunctionDefinition {
  return {
    name,
    usage: `${name}(text, part)`,
    summary: `Whether the text ${atEnd ? 'ends' : 'starts'} with \`part\`.`,
    arity: [2, 2],
    bind: bindTexts(BOOLEAN),
    evaluate: nullOnNull(([text, part], input) =>
      testRows(input, (row) => {
        const partStart = startOf(part!, row);
        const size = endOf(part!, row) - partStart;
        if (size > endOf(text!, row) - startOf(text!, row)) return false;
        const start = atEnd ? endOf(text!, row) - size : startOf(text!, row);
        for (let at = 0; at < size; at++) if (text!.values[start + at] !== part!.values[partStart + at]) return false;
        return true;
      }),
    ),
  };
}

export const STRINGS: readonly FunctionDefinition[] = [
  {
    name: 'length',
    aliases: ['octet_length'],
    usage: 'length(text)',
    summary: 'The number of bytes in a string or in BYTES.',
    arity: [1, 1],
    bind: ([text], name) => call(name, [text!.type.kind === 'bytes' ? text! : toText(text!)], INT),
    evaluate: nullOnNull(measure((_, start, end) => end - start)),
  },
  {
    name: 'char_length',
    aliases: ['character_length'],
    usage: 'char_length(text)',
    summary: 'The number of Unicode code points.',
    arity: [1, 1],
    bind: bindTexts(INT),
    evaluate: nullOnNull(measure(countCharacters)),
  },
  casing('lower', 'lcase', (text) => text.toLowerCase()),
  casing('upper', 'ucase', (text) => text.toUpperCase()),
  {
    name: 'concat',
    usage: 'concat(text, ...)',
    summary: 'The texts joined.',
    arity: [1, Infinity],
    bind: bindTexts(STRING),
    evaluate: nullOnNull(concatenate),
  },
  {
    name: 'substring',
    aliases: ['substr'],
    usage: 'substring(text, position[, count])',
    summary: 'Characters from `position`: 1 is the first and -1 the last. Empty if there is no such position.',
    arity: [2, 3],
    bind: bindTextAndCounts,
    evaluate: nullOnNull(([text, position, count], input) =>
      parts(text!, input, (span, row) =>
        keepCharacters(span, numberAt(position!, row), count ? numberAt(count, row) : Infinity),
      ),
    ),
  },
  {
    name: 'left',
    usage: 'left(text, count)',
    summary: 'The first `count` characters.',
    arity: [2, 2],
    bind: bindTextAndCounts,
    evaluate: nullOnNull(([text, count], input) =>
      parts(text!, input, (span, row) => keepCharacters(span, 1, numberAt(count!, row))),
    ),
  },
  trimming('trim', true, true, 'The text without spaces at either end.'),
  trimming('ltrim', true, false, 'The text without leading spaces.'),
  trimming('rtrim', false, true, 'The text without trailing spaces.'),
  affix('starts_with', false),
  affix('ends_with', true),
];
