// The proleptic Gregorian calendar, on integers. A day is counted from 1970-01-01, and a month from January of year 0.

export const SECONDS_PER_DAY = 86_400;

const DAYS_PER_MEAN_MONTH = 146_097 / 4800;
const MONTH_OF_1970 = 1970 * 12;
const DAYS_FROM_MARCH_0_TO_1970 = 719_468;

export function modulo(x: number, divisor: number): number {
  return x - Math.floor(x / divisor) * divisor;
}

export function firstDayOf(month: number): number {
  // Years that begin in March have their leap day last, and months of 153 days in every five.
  const year = Math.floor((month - 2) / 12);
  const leapDays = Math.floor(year / 4) - Math.floor(year / 100) + Math.floor(year / 400);
  return year * 365 + leapDays + Math.floor((153 * modulo(month - 2, 12) + 2) / 5) - DAYS_FROM_MARCH_0_TO_1970;
}

export function monthOf(day: number): number {
  const guess = MONTH_OF_1970 + Math.floor(day / DAYS_PER_MEAN_MONTH);
  return day < firstDayOf(guess) ? guess - 1 : day < firstDayOf(guess + 1) ? guess : guess + 1;
}

export const daysIn = (month: number): number => firstDayOf(month + 1) - firstDayOf(month);
export const dayOf = (seconds: number): number => Math.floor(seconds / SECONDS_PER_DAY);
export const yearOf = (day: number): number => Math.floor(monthOf(day) / 12);
export const monthOfYear = (day: number): number => modulo(monthOf(day), 12) + 1;
export const dayOfMonth = (day: number): number => day - firstDayOf(monthOf(day)) + 1;
export const dayOfYear = (day: number): number => day - firstDayOf(yearOf(day) * 12) + 1;
export const daysSinceMonday = (day: number): number => modulo(day + 3, 7);
export const daysSinceSunday = (day: number): number => modulo(day + 4, 7);
export const hourOf = (seconds: number): number => modulo(Math.floor(seconds / 3600), 24);
export const minuteOf = (seconds: number): number => modulo(Math.floor(seconds / 60), 60);

/** The same day of a later month, or that month's last. */
export function addMonths(day: number, count: number): number {
  const month = monthOf(day) + count;
  return firstDayOf(month) + Math.min(dayOfMonth(day), daysIn(month)) - 1;
}

// MySQL's week modes. Odd ones start on Monday. In 1, 3, 4 and 6, week 1 is the first with four days in the year, and in
// the others the first whole one. In 2, 3, 6 and 7, a week is not split at New Year, so there is no week 0.

export const ISO_WEEKS = 3;

function firstWeekStart(year: number, mode: number): number {
  const fromMonday = (mode & 1) !== 0;
  const dayInWeek = firstDayOf(year * 12) + (fromMonday === ((mode & 4) === 0) ? 3 : 6);
  return dayInWeek - (fromMonday ? daysSinceMonday(dayInWeek) : daysSinceSunday(dayInWeek));
}

export function yearOfWeek(day: number, mode: number): number {
  const year = yearOf(day);
  if ((mode & 2) === 0) return year;
  return day < firstWeekStart(year, mode) ? year - 1 : day < firstWeekStart(year + 1, mode) ? year : year + 1;
}

export function weekOf(day: number, mode: number): number {
  return Math.floor((day - firstWeekStart(yearOfWeek(day, mode), mode)) / 7) + 1;
}
