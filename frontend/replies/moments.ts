import type { Column } from '../../core/columns/column.ts';
import { wordsOf } from '../../core/columns/select.ts';
import { dayOf, firstDayOf, modulo, monthOf, SECONDS_PER_DAY } from '../../core/text/calendar.ts';

const MICROS_PER_SECOND = 1e6;

/** The calendar fields of one row at a time of a DATE, a TIME, or a TIMESTAMP in microseconds. */
export class Moments {
  year = 0;
  month = 0;
  day = 0;
  hour = 0;
  minute = 0;
  second = 0;
  micros = 0;
  readonly #kind: string;
  readonly #words: Int32Array;

  constructor({ type, values }: Column) {
    this.#kind = type.kind;
    this.#words = wordsOf(values);
  }

  /** False unless the year has four digits at most. */
  read(row: number): boolean {
    const words = this.#words;
    if (this.#kind === 'date') return this.#set(words[row]! * SECONDS_PER_DAY, 0);
    if (this.#kind === 'time') return this.#set(Math.floor(words[row]! / 1000), (words[row]! % 1000) * 1000);
    // Long division by words, since a double cannot hold the whole and a bigint is an object.
    const high = Math.floor(words[2 * row + 1]! / MICROS_PER_SECOND);
    const rest = (words[2 * row + 1]! - high * MICROS_PER_SECOND) * 2 ** 32 + (words[2 * row]! >>> 0);
    const low = Math.floor(rest / MICROS_PER_SECOND);
    return this.#set(high * 2 ** 32 + low, rest - low * MICROS_PER_SECOND);
  }

  #set(seconds: number, micros: number): boolean {
    const day = dayOf(seconds);
    const month = monthOf(day);
    const ofDay = (seconds - day * SECONDS_PER_DAY) | 0;
    this.year = Math.floor(month / 12);
    this.month = modulo(month, 12) + 1;
    this.day = day - firstDayOf(month) + 1;
    this.hour = (ofDay / 3600) | 0;
    this.minute = ((ofDay / 60) | 0) % 60;
    this.second = ofDay % 60;
    this.micros = micros | 0;
    return this.year >= 0 && this.year <= 9999;
  }
}
