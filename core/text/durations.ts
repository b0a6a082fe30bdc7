import { MILLISECONDS_PER_DAY } from './format.ts';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;

const UNITS: readonly (readonly [names: RegExp, millis: number])[] = [
  [/^(d|days?)$/, MILLISECONDS_PER_DAY],
  [/^(h|hours?)$/, HOUR],
  [/^(m|min|minutes?)$/, MINUTE],
  [/^(s|secs?|seconds?)$/, SECOND],
  [/^(|ms|millis?|milliseconds?)$/, 1],
  [/^(µs|micros?|microseconds?)$/, 1e-3],
  [/^(ns|nanos?|nanoseconds?)$/, 1e-6],
];

/** The milliseconds in a duration as Paimon's options write it: a whole number and a unit, such as `1 h` or `30s`. */
export function parseDuration(text: string): number | undefined {
  const match = /^(\d+)\s*(.*)$/.exec(text.trim().toLowerCase());
  const unit = match && UNITS.find(([names]) => names.test(match[2]!));
  return unit ? Number(match[1]) * unit[1] : undefined;
}
