import { expect, test } from 'vitest';
import { parseDuration } from './durations.ts';

test.each([
  ['250', 250],
  ['0 s', 0],
  ['5ms', 5],
  [' 30 Secs ', 30_000],
  ['2m', 120_000],
  ['2 min', 120_000],
  ['1 h', 3_600_000],
  ['7 days', 604_800_000],
  ['3000 micros', 3],
])('"%s" is %d ms', (text, millis) => {
  expect(parseDuration(text)).toBe(millis);
});

test.each(['', 'h', '-1 h', '1.5 h', '1 week', '2 mins', '1 h 30 min'])('"%s" is not a duration', (text) => {
  expect(parseDuration(text)).toBeUndefined();
});
