import { MAX_PRECISION } from '../../core/expressions/numbers.ts';
import { LIMITS } from '../../core/limits.ts';
import * as types from '../../core/types.ts';
import type { Cursor } from './cursor.ts';
import { suggestion } from './suggest.ts';
import type { CastTarget } from './syntax.ts';
import { locatedError, syntaxError } from './tokens.ts';

type TypeReader = (cursor: Cursor, readMember: () => types.SqlType) => CastTarget;

function readInteger(cursor: Cursor, what: string, least: number, most: number): number {
  const token = cursor.peek();
  const value = token?.kind === 'number' ? Number(token.text) : Number.NaN;
  if (!Number.isInteger(value) || value < least || value > most)
    throw cursor.expected(`${what} from ${least} to ${most}`);
  cursor.at++;
  return value;
}

function readOptionalSize(cursor: Cursor, what: string, least: number, most: number): number | undefined {
  if (!cursor.accept('(')) return undefined;
  const size = readInteger(cursor, what, least, most);
  cursor.expect(')');
  return size;
}

function plain(type: types.SqlType, optionalWord?: string): TypeReader {
  return (cursor) => {
    if (optionalWord) cursor.accept(optionalWord);
    return { type };
  };
}

const readText: TypeReader = (cursor) => ({
  type: types.STRING,
  maxLength: readOptionalSize(cursor, 'a length', 1, 2 ** 31 - 1),
});

const readDecimal: TypeReader = (cursor) => {
  if (!cursor.accept('(')) return { type: { kind: 'decimal', precision: MAX_PRECISION, scale: 9 } };
  const precision = readInteger(cursor, 'a precision', 1, MAX_PRECISION);
  const scale = cursor.accept(',') ? readInteger(cursor, 'a scale', 0, precision) : 0;
  cursor.expect(')');
  return { type: { kind: 'decimal', precision, scale } };
};

function timestamp(usualPrecision: number, alwaysZoned = false): TypeReader {
  return (cursor) => {
    const precision = readOptionalSize(cursor, 'a precision', 0, 9) ?? usualPrecision;
    const zoned = alwaysZoned || cursor.accept('with', 'local', 'time', 'zone');
    return { type: { kind: 'timestamp', precision, zoned } };
  };
}

function angled(readInside: (cursor: Cursor, readMember: () => types.SqlType) => types.SqlType): TypeReader {
  return (cursor, readMember) => {
    cursor.expect('<');
    const type = readInside(cursor, readMember);
    cursor.expect('>');
    return { type };
  };
}

const readRow = angled((cursor, readMember) => ({
  kind: 'row',
  fields: cursor.list(() => {
    const name = cursor.name('a field name');
    cursor.accept(':');
    return { name, type: readMember() };
  }),
}));

const READERS: ReadonlyMap<string, TypeReader> = new Map(
  Object.entries<TypeReader>({
    boolean: plain(types.BOOLEAN),
    bool: plain(types.BOOLEAN),
    tinyint: plain(types.TINYINT),
    smallint: plain(types.SMALLINT),
    int: plain(types.INT),
    integer: plain(types.INT),
    bigint: plain(types.BIGINT),
    signed: plain(types.BIGINT, 'integer'),
    float: plain(types.FLOAT),
    double: plain(types.DOUBLE, 'precision'),
    decimal: readDecimal,
    numeric: readDecimal,
    string: plain(types.STRING),
    text: plain(types.STRING),
    char: readText,
    varchar: readText,
    bytes: plain(types.BYTES),
    binary: plain(types.BYTES),
    varbinary: plain(types.BYTES),
    date: plain(types.DATE),
    time: plain(types.TIME),
    datetime: timestamp(0),
    timestamp: timestamp(6),
    timestamp_ltz: timestamp(6, true),
    array: angled((_, readMember) => ({ kind: 'array', element: readMember() })),
    vector: angled((cursor, readMember) => {
      const element = readMember();
      cursor.expect(',');
      return { kind: 'array', element, dimension: readInteger(cursor, 'a dimension', 1, LIMITS.vectorDimensions) };
    }),
    map: angled((cursor, readMember) => {
      const key = readMember();
      cursor.expect(',');
      return { kind: 'map', key, value: readMember() };
    }),
    row: readRow,
    struct: readRow,
  }),
);

const OTHER_DORIS_TYPES = new Set('largeint unsigned json jsonb variant bitmap hll ipv4 ipv6'.split(' '));

/** A type as Doris or Paimon spells it. */
export function readType(cursor: Cursor, depth = 0): CastTarget {
  const { source, at } = cursor;
  const word = cursor.peek();
  if (word?.kind !== 'word') throw cursor.expected('a type');
  if (OTHER_DORIS_TYPES.has(word.key)) throw cursor.unsupported(`the type ${word.key.toUpperCase()}`);
  if (depth > LIMITS.expressionDepth) {
    throw locatedError(
      source,
      at,
      'LIMIT_EXCEEDED',
      `Types nest at most ${LIMITS.expressionDepth} deep. Flatten this one.`,
    );
  }
  const read = READERS.get(word.key);
  if (!read) {
    const known = [...READERS.keys()].map((name) => name.toUpperCase());
    throw syntaxError(
      source,
      at,
      `There is no such type. ${suggestion(word.text, known, 'See docs/sql.md for the types.')}`,
    );
  }
  cursor.at++;
  return read(cursor, () => readType(cursor, depth + 1).type);
}
