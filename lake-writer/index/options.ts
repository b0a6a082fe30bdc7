import type { IndexMetric } from '../../core/distance.ts';
import { GrebeError } from '../../core/errors.ts';
import { checkDimensionLimit } from '../../core/kernels/vector-rules.ts';
import { DEFAULT_PROBE_MARGIN, PROBE_MARGIN_OPTION, probeMarginOf } from '../../core/probe-margin.ts';
import { isFloatArray } from '../../core/types.ts';
import { IVF_METRICS } from '../../lake-reader/formats/ivf-file.ts';
import { sqlTypeOf, type TableSchema } from '../../lake-reader/formats/schema.ts';
import type { VectorIndex } from '../../lake-reader/table/options.ts';

/** How to build a column's index. Plain data, so it can cross threads. */
export type IndexOptions = Readonly<{
  column: string;
  type: 'ivf-rq' | 'ivf-flat';
  dimension: number;
  metric: IndexMetric;
  /** Null chooses by the number of rows. */
  listCount: number | null;
  /** For each component of an ivf-rq code. */
  bits: number;
}>;

type TableOptions = Readonly<Record<string, string>>;
type Setting = Readonly<{ key: string; text: string }>;

/** What upstream uses for a table that names no width. */
const UPSTREAM_BITS = 4;
/** Search holds 5 to 8 bits alike as a byte, so the widest costs only disk. With 4, recall has no room to spare. */
const DEFAULT_BITS = 8;
const MOST_LISTS = 2 ** 20;

export function indexOptionsOf(schema: TableSchema, { field, type, metric }: VectorIndex): IndexOptions {
  const column = field.name;
  if (type === '') throw invalid(`'fields.${column}.pk-vector.index.type' is not set`, "Set it to 'ivf-rq'.");
  if (type !== 'ivf-rq' && type !== 'ivf-flat') {
    const cause = `Grebe cannot build the '${type}' index of column ${column}.`;
    throw new GrebeError('UNSUPPORTED', `${cause} Use 'ivf-rq' or 'ivf-flat', or write with another Paimon engine.`);
  }
  if (!IVF_METRICS.includes(metric)) {
    const key = `fields.${column}.pk-vector.distance.metric`;
    throw invalid(`'${key}' is '${metric}'`, "Use 'l2', 'cosine' or 'inner_product'.");
  }
  const vectorType = sqlTypeOf(field.type);
  if (!vectorType || !isFloatArray(vectorType) || vectorType.dimension === undefined) {
    throw invalid(`'pk-vector.index.columns' names ${column}, which is not a vector`, 'Declare it VECTOR<FLOAT, n>.');
  }
  checkDimensionLimit(vectorType.dimension);

  const setting = settingsOf(column, type, schema.options);
  const byteBudget = setting('max-bytes-per-vector');
  if (byteBudget) {
    throw new GrebeError('UNSUPPORTED', `Grebe does not support '${byteBudget.key}'. Set 'rq.bits' instead.`);
  }
  const bits = type === 'ivf-rq' ? wholeNumber(setting('rq.bits'), 8) : null;
  const lists = setting('nlist');
  const expectedRows = wholeNumber(setting('expected-vector-count'), Number.MAX_SAFE_INTEGER);
  const listCount = lists?.text.trim() === 'auto' ? null : wholeNumber(lists, MOST_LISTS);
  probeMarginOf(schema.options[PROBE_MARGIN_OPTION]);
  checkSampleRatio(setting('train.sample-ratio'));
  return {
    column,
    type,
    dimension: vectorType.dimension,
    metric,
    listCount: listCount ?? (expectedRows === null ? null : automaticListCount(expectedRows)),
    bits: bits ?? UPSTREAM_BITS,
  };
}

/** The options that CREATE TABLE adds to the user's `options`. */
export function defaultIndexOptions(
  column: string,
  type: string,
  _dimension: number,
  options: TableOptions,
): Record<string, string> {
  const defaults: Record<string, string> = {};
  if (!(PROBE_MARGIN_OPTION in options)) defaults[PROBE_MARGIN_OPTION] = String(DEFAULT_PROBE_MARGIN);
  if (type === 'ivf-rq' && !settingsOf(column, type, options)('rq.bits')) {
    defaults['ivf-rq.rq.bits'] = String(DEFAULT_BITS);
  }
  return defaults;
}

/** Upstream's rule: the power of two nearest to the root of `rows` that leaves 64 rows to a list. */
export function automaticListCount(rows: number): number {
  const root = Math.sqrt(rows);
  const below = 2 ** Math.floor(Math.log2(root));
  const nearest = root - below <= 2 * below - root ? below : 2 * below;
  return Math.min(nearest, 2 ** Math.floor(Math.log2(Math.max(1, rows / 64))));
}

/** Looks up build settings as upstream does: one for the column beats one for the index type. */
function settingsOf(column: string, type: string, options: TableOptions): (name: string) => Setting | null {
  const merged = { ...options, ...jsonOptions(column, type, options) };
  return (name) => {
    const key = [`fields.${column}.${name}`, `${type}.${name}`].find((each) => each in merged);
    return key === undefined ? null : { key, text: merged[key]! };
  };
}

/** The entries of the column's JSON option, under the keys that they would have as table options. */
function jsonOptions(column: string, type: string, options: TableOptions): Record<string, string> {
  const jsonKey = `fields.${column}.pk-vector.index.options`;
  const entries: Record<string, string> = {};
  for (const [name, value] of Object.entries(parseObject(jsonKey, options[jsonKey]?.trim() || '{}'))) {
    if (name.trim() === '' || typeof value === 'object') {
      throw invalid(`'${jsonKey}' has the entry "${name}": ${JSON.stringify(value)}`, 'Give it a name and a string.');
    }
    const key = name.startsWith(`${type}.`) || name.startsWith('fields.') ? name : `${type}.${name}`;
    const other = entries[key] ?? options[key];
    if (other !== undefined && other !== String(value)) {
      throw invalid(`'${key}' is '${other}', but '${jsonKey}' makes it '${value}'`, 'Set it in one place.');
    }
    entries[key] = String(value);
  }
  return entries;
}

function parseObject(key: string, text: string): object {
  try {
    const parsed: unknown = JSON.parse(text);
    if (typeof parsed === 'object' && parsed !== null && !Array.isArray(parsed)) return parsed;
  } catch {
    // Reported below, like JSON of the wrong shape.
  }
  throw invalid(`'${key}' is not a JSON object`, 'Write it like {"nlist": "256"}.');
}

function wholeNumber(setting: Setting | null, highest: number): number | null {
  if (setting === null) return null;
  const value = /^\s*\+?\d+\s*$/.test(setting.text) ? Number(setting.text) : 0;
  if (value >= 1 && value <= highest) return value;
  throw invalid(`'${setting.key}' is '${setting.text}'`, `Use a whole number from 1 to ${highest}.`);
}

/** Grebe sizes its own sample, but a bad ratio would stop upstream's builds of the same table. */
function checkSampleRatio(setting: Setting | null): void {
  if (setting === null || (Number(setting.text) > 0 && Number(setting.text) <= 1)) return;
  throw invalid(`'${setting.key}' is '${setting.text}'`, 'Use a number above 0 and at most 1.');
}

function invalid(problem: string, remedy: string): GrebeError {
  return new GrebeError('INVALID_OPTION', `Option ${problem}. ${remedy}`);
}
