import { isUtf8 } from 'node:buffer';
import { bytesAt, valuesOf } from '../../core/columns/values.ts';
import { GrebeError } from '../../core/errors.ts';
import type { Value } from '../../core/types.ts';
import { encodeBinaryRow } from '../../lake-reader/formats/binary-row.ts';
import type { DataFileMeta, StoredStats } from '../../lake-reader/formats/manifest.ts';
import { keyFields, type StoredField, sqlTypeOf, type TableSchema } from '../../lake-reader/formats/schema.ts';
import { isEnabled } from '../../lake-reader/table/options.ts';
import type { Bounds, Summary } from '../parquet/bounds.ts';
import { isThin } from './file-fields.ts';

/** A number keeps the NULL count and the bounds, cut to that many characters or bytes. */
type StatsMode = 'none' | 'counts' | number;

const KEY_MODE: StatsMode = 128;
const DEFAULT_MODE: StatsMode = 16;

type ColumnStats = Readonly<{ field: StoredField; min: Value; max: Value; nullCount: bigint | null }>;

export type FileStats = Pick<DataFileMeta, '_KEY_STATS' | '_VALUE_STATS' | '_VALUE_STATS_COLS'>;

/** Turns a file's column summaries into the statistics of its manifest entry, as the table's options ask. */
export function statsEncoder(schema: TableSchema): (summaries: ReadonlyMap<string, Summary>) => FileStats {
  const keys = keyFields(schema);
  const modes = valueModes(schema, isThin(schema) ? keys : []);
  const dense = isEnabled(schema, 'metadata.stats-dense-store', true);
  return (summaries) => {
    const values = schema.fields
      .map((field, at) => columnStats(field, summaries.get(field.name), modes[at]!))
      .filter((column) => !dense || column.nullCount !== null);
    return {
      _KEY_STATS: encodeStats(keys.map((key) => columnStats(key, summaries.get(key.name), KEY_MODE))),
      _VALUE_STATS: encodeStats(values),
      _VALUE_STATS_COLS: values.length === schema.fields.length ? null : values.map((column) => column.field.name),
    };
  };
}

function valueModes(schema: TableSchema, thinKeys: readonly StoredField[]): StatsMode[] {
  const tableMode = modeOption(schema, 'metadata.stats-mode') ?? DEFAULT_MODE;
  const limit = Number(schema.options['metadata.stats-keep-first-n-columns'] ?? -1);
  let position = 0;
  return schema.fields.map((field) => {
    const ownMode = modeOption(schema, `fields.${field.name}.stats-mode`);
    if (ownMode === undefined && thinKeys.includes(field)) return KEY_MODE;
    position++;
    return ownMode ?? (limit >= 0 && position > limit ? 'none' : tableMode);
  });
}

function modeOption({ options }: TableSchema, key: string): StatsMode | undefined {
  const text = options[key]?.trim().toLowerCase();
  if (text === undefined || text === 'none' || text === 'counts') return text;
  const length = text === 'full' ? Number.POSITIVE_INFINITY : Number(/^truncate\((\d+)\)$/.exec(text)?.[1]);
  if (length > 0) return length;
  const remedy = 'Set it to none, counts, full or truncate(16).';
  throw new GrebeError('INVALID_OPTION', `The option '${key}' = '${options[key]}' is not a statistics mode. ${remedy}`);
}

function columnStats(field: StoredField, summary: Summary | undefined, mode: StatsMode): ColumnStats {
  if (!summary || mode === 'none') return { field, min: null, max: null, nullCount: null };
  const [min = null, max = null] = mode !== 'counts' && summary.bounds ? cutBounds(summary.bounds, mode) : [];
  return { field, min, max, nullCount: BigInt(summary.nullCount) };
}

/** Nothing if no maximum that short is large enough. */
function cutBounds(bounds: Bounds, length: number): readonly Value[] {
  const { kind } = bounds.type;
  if (kind === 'bytes') {
    const max = roundUp([...bytesAt(bounds, 1).subarray(0, length + 1)], length, 0xff);
    return max ? [bytesAt(bounds, 0).subarray(0, length), Uint8Array.from(max)] : [];
  }
  if (kind !== 'string') return valuesOf(bounds);
  // Decoding would change bytes that are not UTF-8, and with them the order.
  if (!isUtf8(bytesAt(bounds, 0)) || !isUtf8(bytesAt(bounds, 1))) return [];
  const [least, greatest] = (valuesOf(bounds) as string[]).map((text) =>
    Array.from(text.slice(0, 2 * length + 2), (character) => character.codePointAt(0)!),
  );
  const max = roundUp(greatest!, length, LAST_CODE_POINT);
  return max ? [textOf(least!.slice(0, length)), textOf(max)] : [];
}

const LAST_CODE_POINT = 0x10ffff;
const FIRST_SURROGATE = 0xd800;
const AFTER_SURROGATES = 0xe000;

/** Rounding up can land on a surrogate, which UTF-8 cannot hold. */
function textOf(codePoints: readonly number[]): string {
  return codePoints.map((code) => String.fromCodePoint(code === FIRST_SURROGATE ? AFTER_SURROGATES : code)).join('');
}

/** The least sequence of at most `length` units that is not below `units`. */
function roundUp(units: readonly number[], length: number, largestUnit: number): readonly number[] | null {
  if (units.length <= length) return units;
  let last = length - 1;
  while (units[last] === largestUnit) last--;
  return last < 0 ? null : [...units.slice(0, last), units[last]! + 1];
}

function encodeStats(columns: readonly ColumnStats[]): StoredStats {
  const types = columns.map((column) => sqlTypeOf(column.field.type)!);
  return {
    _MIN_VALUES: encodeBinaryRow(
      columns.map((column) => column.min),
      types,
    ),
    _MAX_VALUES: encodeBinaryRow(
      columns.map((column) => column.max),
      types,
    ),
    _NULL_COUNTS: columns.map((column) => column.nullCount),
  };
}
