import { isUtf8 } from 'node:buffer';
import { GrebeError } from '../../../core/errors.ts';
import { LIMITS } from '../../../core/limits.ts';

/** A JSON string, a JSON number or word, or a CSV cell, which does not say what it is. */
export type Spelling = 'string' | 'bare' | 'cell';

/** Takes the values of one column, or of one part of it. Text comes as UTF-8 that is only lent. */
export interface Sink {
  addNull(): void;
  addScalar(bytes: Buffer, start: number, end: number, spelling: Spelling): void;
  /** The parser stands on an opening bracket, and must be moved past the closing one. */
  addNested(parser: ValueParser): void;
  /** A shortcut within a list: takes some items that a comma follows, and returns where the next begins. */
  addRun?(bytes: Buffer, start: number, end: number): number;
}

/** Takes the members of one object after another. */
export interface MemberSink {
  sinkOf(bytes: Buffer, keyStart: number, keyEnd: number): Sink;
}

/** An error in the text. The reader adds the line and the column. */
export function misfit(problem: string): GrebeError {
  return new GrebeError('BAD_DATA', problem);
}

const SHOWN_BYTES = 40;

export function excerpt(bytes: Buffer, start: number, end: number): string {
  return `'${bytes.toString('utf8', start, Math.min(end, start + SHOWN_BYTES))}${end > start + SHOWN_BYTES ? '...' : ''}'`;
}

const code = (char: string): number => char.charCodeAt(0);
export const [COMMA, SPACE, OPEN_BRACE, OPEN_BRACKET] = [code(','), code(' '), code('{'), code('[')] as const;
const [QUOTE, APOSTROPHE, BACKSLASH, COLON, CLOSE_BRACE] = [...`"'\\:}`].map(code) as number[];
export const END = -1;

/** By opening bracket, its closing one; 0 for other bytes. */
const CLOSERS = new Uint8Array(256);
for (const pair of ['[]', '{}', '()']) CLOSERS[code(pair)] = pair.charCodeAt(1);
const ENDS_WORD = new Uint8Array(256).fill(1, 0, SPACE + 1);
for (const char of ',:]})') ENDS_WORD[code(char)] = 1;

const NULL_WORD = /^(null|NULL|None)$/;
const BARE_VALUE = /^([+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|true|false|nan|[+-]?inf(inity)?)$/i;

/** A bare value is a number or a truth value, so that broken JSON never passes for text. */
export function requireBareValue(bytes: Buffer, start: number, end: number): void {
  const word = bytes.toString('latin1', start, end);
  if (word === '...') throw misfit("NumPy has shortened the list with '...'. Write array.tolist() instead.");
  if (!BARE_VALUE.test(word))
    throw misfit(`${excerpt(bytes, start, end)} is not a JSON value. Put text in double quotes.`);
}

const DISCARD: Sink & MemberSink = {
  addNull: () => {},
  addScalar: (bytes, start, end, spelling) => spelling === 'bare' && requireBareValue(bytes, start, end),
  addNested: (parser) => (parser.peek() === OPEN_BRACE ? parser.members(DISCARD) : parser.items(DISCARD)),
  sinkOf: () => DISCARD,
};

/**
 * Reads JSON straight into sinks, which keeps every digit and makes no object for a number. It also takes values as
 * Python and NumPy print them: single quotes, None, nan, and items apart by spaces.
 */
export class ValueParser {
  bytes: Buffer = Buffer.alloc(0);
  at = 0;
  #end = 0;
  #depth = 0;
  /** The last string or word. */
  #text = this.bytes;
  #textStart = 0;
  #textEnd = 0;

  reset(bytes: Buffer, start: number, end: number): void {
    this.bytes = bytes;
    this.at = start;
    this.#end = end;
    this.#depth = 0;
  }

  /** The next byte that is not white space, or END. */
  peek(): number {
    const { bytes } = this;
    while (this.at < this.#end && bytes[this.at]! <= SPACE) this.at++;
    return this.at < this.#end ? bytes[this.at]! : END;
  }

  atBracket(): boolean {
    return this.peek() !== END && CLOSERS[this.bytes[this.at]!] !== 0;
  }

  value(sink: Sink): void {
    if (this.atBracket()) {
      if (++this.#depth > LIMITS.expressionDepth) {
        throw misfit(`values nest over ${LIMITS.expressionDepth} deep. Flatten them.`);
      }
      sink.addNested(this);
      this.#depth--;
      return;
    }
    const spelling = this.#scalar('a value');
    const [text, start, end] = [this.#text, this.#textStart, this.#textEnd];
    const mayBeNull = spelling === 'bare' && end - start === 4 && (text[start]! | 32) === code('n');
    if (mayBeNull && NULL_WORD.test(text.toString('latin1', start, end))) sink.addNull();
    else sink.addScalar(text, start, end, spelling);
  }

  /** Passes over a nested value, checking only its form. */
  skipNested(): void {
    DISCARD.addNested(this);
  }

  /** A list in any kind of brackets or, if there are none, the rest of the text. */
  items(sink: Sink): void {
    const closer = this.atBracket() ? CLOSERS[this.bytes[this.at++]!]! : END;
    let commas: boolean | undefined;
    for (let next = this.peek(); next !== closer; ) {
      this.value(sink);
      const valueEnd = this.at;
      next = this.peek();
      if (next === closer) break;
      // One kind of separator throughout, or [0,5 1,5] would pass for four numbers.
      commas ??= next === COMMA;
      if (commas !== (next === COMMA) || (!commas && this.at === valueEnd)) {
        throw this.expected(commas ? 'a comma or the end of the list' : 'a space or the end of the list');
      }
      if (commas) this.at = sink.addRun?.(this.bytes, this.at + 1, this.#end) ?? this.at + 1;
    }
    if (closer !== END) this.at++;
  }

  members(owner: MemberSink): void {
    if (this.peek() !== OPEN_BRACE) throw this.expected('an object');
    this.at++;
    for (let more = this.peek() !== CLOSE_BRACE; more; ) {
      if (this.#scalar('a name') === 'bare') requireBareValue(this.#text, this.#textStart, this.#textEnd);
      if (this.peek() !== COLON) throw this.expected('a colon');
      this.at++;
      this.value(owner.sinkOf(this.#text, this.#textStart, this.#textEnd));
      more = this.peek() === COMMA;
      if (more) this.at++;
      else if (this.peek() !== CLOSE_BRACE) throw this.expected('a comma or }');
    }
    this.at++;
  }

  requireEnd(): void {
    if (this.peek() !== END) throw this.expected('nothing more');
  }

  expected(what: string): GrebeError {
    const found = this.peek() === END ? 'the text ends' : `found ${excerpt(this.bytes, this.at, this.#end)}`;
    return misfit(`expected ${what}, but ${found}. Write it as JSON, on one line.`);
  }

  #scalar(what: string): Spelling {
    const first = this.peek();
    if (first === QUOTE || first === APOSTROPHE) return this.#string(first);
    const { bytes } = this;
    const start = this.at;
    while (this.at < this.#end && ENDS_WORD[bytes[this.at]!] === 0) this.at++;
    if (this.at === start) throw this.expected(what);
    this.#found(bytes, start, this.at);
    return 'bare';
  }

  #string(quote: number): Spelling {
    const { bytes } = this;
    const end = this.#end;
    const start = this.at + 1;
    let at = start;
    let escaped = false;
    for (; at < end && bytes[at] !== quote; at++) {
      if (bytes[at] !== BACKSLASH) continue;
      escaped = true;
      at++;
    }
    this.at = Math.min(at + 1, end);
    if (at >= end) throw this.expected('a closing quote');
    if (!escaped) this.#found(bytes, start, at);
    else {
      const text = unescaped(bytes.subarray(start, at), quote);
      this.#found(text, 0, text.length);
    }
    return 'string';
  }

  #found(text: Buffer, start: number, end: number): void {
    this.#text = text;
    this.#textStart = start;
    this.#textEnd = end;
  }
}

const AS_JSON_ESCAPE: Readonly<Record<string, string>> = { "\\'": "'", '"': '\\"' };

function unescaped(bytes: Buffer, quote: number): Buffer {
  // Decoding would hide bad bytes. Left as they are, they fail the check that every string gets.
  if (!isUtf8(bytes)) return bytes;
  const inner =
    quote === QUOTE ? String(bytes) : String(bytes).replace(/\\.|"/gs, (part) => AS_JSON_ESCAPE[part] ?? part);
  let text: string | undefined;
  try {
    text = JSON.parse(`"${inner}"`);
  } catch {
    throw misfit(`${excerpt(bytes, 0, bytes.length)} has an escape that JSON lacks. Write a backslash as \\\\.`);
  }
  if (/\p{Surrogate}/u.test(text!)) {
    throw misfit(`${excerpt(bytes, 0, bytes.length)} holds half of a surrogate pair. Complete it or remove it.`);
  }
  return Buffer.from(text!);
}
