import { GrebeError } from '../../../core/errors.ts';
import { fits } from '../../../core/expressions/numbers.ts';
import { parseTimestampNanos } from '../../../core/text/parse.ts';
import { BIGINT, BOOLEAN, DATE, DOUBLE, NULL, type SqlType, STRING, sameType, typeName } from '../../../core/types.ts';
import { foldName } from '../column-names.ts';
import type { Sampled } from '../input.ts';
import { scanNumber } from './scan-number.ts';
import {
  COMMA,
  type MemberSink,
  misfit,
  OPEN_BRACE,
  OPEN_BRACKET,
  type Sink,
  SPACE,
  type Spelling,
  ValueParser,
} from './value-parser.ts';

const INTEGER = /^(0|-?[1-9]\d*)$/;
/** With a point or a signed exponent, since 12e3 is more often a code. */
const REAL = /^-?(0|[1-9]\d*)(\.\d*(e[+-]?\d+)?|e[+-]\d+)$|^-?\.\d+$/i;
const ODD_REAL = /^(NaN|nan|-?inf|-?Infinity)$/;
const DAY_AND_TIME = /^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(Z|\+00:00)?)?$/;
const DOUBLE_DIGITS = 15;

/** The type that keeps all that `text` says. A leading zero or a digit too many makes a number text. */
function typeOfText(text: string, spelling: Spelling): SqlType {
  if (spelling === 'string') return STRING;
  if (INTEGER.test(text)) return text.length < 19 || fits(BigInt(text), BIGINT) ? BIGINT : STRING;
  if (/^(true|false)$/i.test(text)) return BOOLEAN;
  if (ODD_REAL.test(text)) return DOUBLE;
  if (REAL.test(text) || (spelling === 'bare' && Number.isFinite(Number(text)))) {
    return survivesDouble(text) ? DOUBLE : STRING;
  }
  const [isDay, time, zone] = DAY_AND_TIME.exec(text) ?? [];
  if (!isDay || parseTimestampNanos(text) === null) return STRING;
  return time ? { kind: 'timestamp', precision: 6, zoned: zone !== undefined } : DATE;
}

function significantDigits(text: string): string {
  return text.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
}

function survivesDouble(text: string): boolean {
  const number = Number(text);
  if (!Number.isFinite(number)) return false;
  if (text.length <= DOUBLE_DIGITS) return true;
  const digits = significantDigits(text);
  const printed = [String(number), number.toPrecision(Math.min(Math.max(digits.length, 1), 100))];
  return printed.some((each) => significantDigits(each) === digits);
}

function widen(known: SqlType, next: SqlType): SqlType {
  if (known.kind === 'null' || sameType(known, next)) return next;
  const isNumber = (type: SqlType): boolean => type.kind === 'bigint' || type.kind === 'double';
  return isNumber(known) && isNumber(next) ? DOUBLE : STRING;
}

/** Refuses text that a sample would not have taken for `type`. */
export function guardFor(type: SqlType): ((text: string, spelling: Spelling) => void) | undefined {
  if (type.kind === 'string' || type.kind === 'float') return undefined;
  return (padded, spelling) => {
    const text = padded.trim();
    const own = typeOfText(text, spelling);
    if (sameType(widen(type, own), type) && (type.kind !== 'double' || own === DOUBLE || survivesDouble(text))) return;
    throw misfit(`'${Buffer.from(text, 'latin1')}' does not fit ${typeName(type)}, which the first rows suggested.`);
  };
}

/** Objects with more names than this are data rather than records, and stay JSON text. */
const MOST_FIELDS = 64;

/** Finds the narrowest type that holds every value it is given. Values of different kinds make it STRING. */
export class Guess implements Sink, MemberSink {
  #scalar: SqlType = NULL;
  /** It has seen a whole number that a DOUBLE would round. */
  #needsIntegers = false;
  #items: Guess | undefined;
  #fields: Map<string, Readonly<{ name: string; guess: Guess }>> | undefined;
  #lengths: Sampled['lengths'];
  #count = 0;

  addNull(): void {
    this.#count++;
  }

  addScalar(bytes: Buffer, start: number, end: number, spelling: Spelling): void {
    this.#count++;
    if (this.#scalar === STRING || (start === end && spelling === 'cell')) return;
    if (spelling === 'cell' && bytes[start] === OPEN_BRACKET) {
      this.#addListCell(bytes, start, end);
      return;
    }
    const text = bytes.toString('latin1', start, end).trim();
    const type = typeOfText(text, spelling);
    if (type === BIGINT && !survivesDouble(text)) this.#needsIntegers = true;
    this.#scalar = widen(this.#scalar, type);
  }

  /** Once a list is known to hold floats, more of them tell nothing. */
  addRun(bytes: Buffer, start: number, end: number): number {
    for (let at = start; this.#scalar === DOUBLE; this.#count++) {
      const after = scanNumber(bytes, bytes[at] === SPACE ? at + 1 : at, end, true);
      if (after < 0 || after >= end || bytes[after] !== COMMA) return at;
      at = after + 1;
    }
    return start;
  }

  /** A cell is a list only if it is one of numbers. */
  #addListCell(bytes: Buffer, start: number, end: number): void {
    const parser = new ValueParser();
    parser.reset(bytes, start, end);
    try {
      this.addNested(parser);
      parser.requireEnd();
      if (![NULL, BIGINT, DOUBLE].includes(this.#items!.#type())) this.#scalar = STRING;
    } catch (error) {
      if (!(error instanceof GrebeError)) throw error;
      this.#scalar = STRING;
    }
  }

  addNested(parser: ValueParser): void {
    this.#count++;
    if (parser.peek() === OPEN_BRACE) {
      this.#fields ??= new Map();
      parser.members(this);
      return;
    }
    this.#items ??= new Guess();
    const before = this.#items.#count;
    parser.items(this.#items);
    const length = this.#items.#count - before;
    const { first = length, fixed = true } = this.#lengths ?? {};
    this.#lengths = { first, fixed: fixed && length === first };
  }

  sinkOf(bytes: Buffer, start: number, end: number): Sink {
    const name = bytes.toString('utf8', start, end);
    const field = this.#fields!.get(foldName(name)) ?? { name, guess: new Guess() };
    if (field.name !== name || name.trim() === '') this.#scalar = STRING;
    if (this.#fields!.size <= MOST_FIELDS) this.#fields!.set(foldName(name), field);
    return field.guess;
  }

  #type(): SqlType {
    const forms = [this.#scalar !== NULL, this.#items, this.#fields].filter(Boolean).length;
    if (forms > 1 || (this.#scalar === DOUBLE && this.#needsIntegers)) return STRING;
    if (this.#items) return { kind: 'array', element: this.#items.#type() };
    if (!this.#fields) return this.#scalar;
    const fields = [...this.#fields.values()].map(({ name, guess }) => ({ name, type: guess.#type() }));
    return fields.length >= 1 && fields.length <= MOST_FIELDS ? { kind: 'row', fields } : STRING;
  }

  sampled(name: string): Sampled {
    return { name, type: this.#type(), lengths: this.#lengths };
  }
}
