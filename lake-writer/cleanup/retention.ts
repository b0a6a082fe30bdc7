import { GrebeError } from '../../core/errors.ts';
import { parseDuration } from '../../core/text/durations.ts';
import type { TableSchema } from '../../lake-reader/formats/schema.ts';

export type Retention = Readonly<{
  /** This many of the newest snapshots stay, however old. */
  retainMin: number;
  /** Snapshots beyond this many go, however young. */
  retainMax: number;
  /** A moment since 1970. Between the two counts, a snapshot goes if its successor was committed before it. */
  olderThanMillis: number;
  /** The most snapshots that one run expires. */
  maxDeletes: number;
}>;

const UNLIMITED = 2 ** 31 - 1;

/** The table's options with upstream's defaults, under a caller's overrides. */
export function retentionOf(schema: TableSchema, overrides: Partial<Retention>, now: number): Retention {
  const retention = {
    retainMin: overrides.retainMin ?? countOption(schema, 'snapshot.num-retained.min') ?? 10,
    retainMax: overrides.retainMax ?? countOption(schema, 'snapshot.num-retained.max') ?? UNLIMITED,
    olderThanMillis: overrides.olderThanMillis ?? now - (timeOption(schema, 'snapshot.time-retained') ?? 3_600_000),
    maxDeletes: overrides.maxDeletes ?? countOption(schema, 'snapshot.expire.limit') ?? 50,
  };
  const { retainMin, retainMax, olderThanMillis, maxDeletes } = retention;
  if (!(Number.isInteger(retainMin) && Number.isInteger(retainMax) && retainMin >= 1 && retainMax >= retainMin)) {
    throw new GrebeError(
      'INVALID_ARGUMENT',
      `Cannot keep at least ${retainMin} and at most ${retainMax} snapshots. Give a minimum (snapshot.num-retained.min, or retain_min in a call) from 1 up to the maximum.`,
    );
  }
  if (!(Number.isInteger(maxDeletes) && maxDeletes >= 0) || Number.isNaN(olderThanMillis)) {
    throw new GrebeError('INVALID_ARGUMENT', 'Expiry needs a valid cut-off time and a limit of 0 or more snapshots.');
  }
  return retention;
}

/** The option, if any, by which changelogs outlive their snapshots. */
export function longerChangelogOption(schema: TableSchema, retention: Retention, now: number): string | undefined {
  const limits = [
    ['changelog.num-retained.min', countOption, retention.retainMin],
    ['changelog.num-retained.max', countOption, retention.retainMax],
    ['changelog.time-retained', timeOption, now - retention.olderThanMillis],
  ] as const;
  return limits.find(([key, read, ofSnapshots]) => (read(schema, key) ?? Number.NaN) > ofSnapshots)?.[0];
}

function countOption(schema: TableSchema, key: string): number | undefined {
  return option(schema, key, (text) => (/^\s*\d+\s*$/.test(text) ? Number(text) : undefined), 'a whole number');
}

function timeOption(schema: TableSchema, key: string): number | undefined {
  return option(schema, key, parseDuration, "a duration such as '1 h'");
}

function option(
  { options }: TableSchema,
  key: string,
  parse: (text: string) => number | undefined,
  expected: string,
): number | undefined {
  const text = options[key];
  if (text === undefined) return undefined;
  const value = parse(text);
  if (value !== undefined) return value;
  throw new GrebeError('INVALID_OPTION', `The option '${key}' is '${text}'. Set it to ${expected}.`);
}
