import { DISTANCE_FUNCTIONS, type IndexMetric, type Measure } from '../../core/distance.ts';
import { GrebeError } from '../../core/errors.ts';
import { bindCall } from '../../core/expressions/bind-call.ts';
import { castTo } from '../../core/expressions/coerce.ts';
import { type Call, conjunction, conjuncts, type Expr, type Literal, literal } from '../../core/expressions/expr.ts';
import { nearestFirst } from '../../core/operators/scan-columns.ts';
import { FLOAT, isFloatArray, typeName } from '../../core/types.ts';
import type { Plan, TableInfo } from '../../optimizer/plan.ts';
import type { SearchSettings } from '../../optimizer/search-settings.ts';
import { bindCondition, bindExpression, constantValue, type Names } from './bind-expression.ts';
import { namesWith } from './bind-subqueries.ts';
import type { BoundRelation, Place } from './binding.ts';
import { Cursor } from './cursor.ts';
import { lift } from './lift.ts';
import { parseTableName } from './read-call.ts';
import { readTerm } from './read-query.ts';
import { choice, DIGITS, numberWhere, readConstant, SWITCH, TEXT } from './readings.ts';
import { rowCountOf } from './row-counts.ts';
import { NO_TABLES, Scope, storedRelation } from './scope.ts';
import { suggestion } from './suggest.ts';
import type { TableName, TokenIndex, VectorSearchCall } from './syntax.ts';
import { located, locatedError, type Source, tokenize, unsupported } from './tokens.ts';

const BOUND = numberWhere('a number', (value) => !Number.isNaN(value));
const MOST_EFFORT = 2 ** 31;
const WIDTH = numberWhere(
  'a whole number, 1 or more',
  (value) => Number.isInteger(value) && value >= 1 && value <= MOST_EFFORT,
);

export const READINGS = {
  table: TEXT,
  column: TEXT,
  top_k: DIGITS,
  offset: DIGITS,
  metric: choice<IndexMetric>({
    l2: 'l2',
    dot: 'inner_product',
    dot_product: 'inner_product',
    inner_product: 'inner_product',
    cosine: 'cosine',
  }),
  filter: TEXT,
  prefilter: SWITCH,
  nprobes: WIDTH,
  l_search: WIDTH,
  refine_factor: numberWhere(
    '0 (off) or a number >= 1',
    (value) => value === 0 || (value >= 1 && value <= MOST_EFFORT),
  ),
  use_index: SWITCH,
  version: DIGITS,
  tag: TEXT,
  distance_lower_bound: BOUND,
  distance_upper_bound: BOUND,
};

const KEYS = ['query_vector', ...Object.keys(READINGS)];
const REFUSED_KEYS = new Set(['timestamp', 'branch']);
const DEFAULT_TOP_K = '10';

type Options = { readonly [Key in keyof typeof READINGS]?: NonNullable<ReturnType<(typeof READINGS)[Key]['parse']>> };
export type VectorOptions = Pick<Options, 'metric' | 'use_index' | 'nprobes' | 'l_search' | 'refine_factor'>;
type Arguments = Options & Readonly<{ table: string; column: string; query_vector: Literal }>;

/** `_distance` is the measure itself, except that a dot product is negated. */
const MEASURE_BY_METRIC: Readonly<Record<IndexMetric, Measure>> = {
  l2: 'l2_squared',
  inner_product: 'inner_product',
  cosine: 'cosine_distance',
};

/**
 * Doris's table function, as the plan of the query that it stands for:
 *
 *     SELECT * FROM (SELECT *, distance AS _distance FROM t WHERE filter AND _distance >= lower
 *                    ORDER BY _distance LIMIT top_k OFFSET offset) WHERE _distance IS NOT NULL AND _distance < upper
 */
export async function bindVectorSearch(call: VectorSearchCall, around: Place): Promise<BoundRelation> {
  // One level in, since the arguments are constants and no outer column has a value yet.
  const place = { ...around, level: around.level + 1 };
  try {
    const args = readArguments(call, await namesWith(new Scope(place, NO_TABLES), call.subqueries));
    const name = tableNameOf(args);
    const table = await place.binding.environment.resolveTable(name);
    const stored = storedRelation(table, name, null);
    const { expr: column, name: columnName } = new Scope({ ...place, outer: null }, stored).column({
      kind: 'name',
      at: call.at,
      parts: [args.column],
    });
    if (!isFloatArray(column.type)) {
      const problem = `${columnName} is ${typeName(column.type)}.`;
      throw new GrebeError('TYPE_MISMATCH', `${problem} Name a VECTOR<FLOAT, n> or ARRAY<FLOAT> column.`);
    }
    const measure = MEASURE_BY_METRIC[metricOf(args, table, columnName)];
    const score = searchedDistance(measure, column, args.query_vector, args);
    const isNegated = measure === 'inner_product';
    const compared = (operator: string, mirror: string, bound: number | undefined): Expr[] => {
      if (bound === undefined) return [];
      return [
        bindCall(isNegated ? mirror : operator, [score, literal(Math.fround(isNegated ? -bound : bound), FLOAT)]),
      ];
    };
    const filter = args.filter?.trim() ? conjuncts(await bindFilter(args.filter, stored, place)) : [];
    const before = conjunction([...filter, ...compared('>=', '<=', args.distance_lower_bound)]);
    // Rows past the upper bound are the last in order, so cutting them afterwards gives the same rows.
    const after = [bindCall('not', [bindCall('is null', [score])]), ...compared('<', '>', args.distance_upper_bound)];

    const scan: Plan = { ...stored.plan, settings: settingsOf(args) };
    const nearest: Plan = {
      kind: 'topK',
      input: before ? { kind: 'filter', input: scan, condition: before } : scan,
      keys: [nearestFirst(measure, score)],
      limit: rowCountOf(args.top_k ?? DEFAULT_TOP_K),
      offset: rowCountOf(args.offset ?? '0'),
    };
    const distance = { name: '_distance', expr: isNegated ? castTo(bindCall('negative', [score]), FLOAT) : score };
    return place.binding.asRelation(
      {
        input: { kind: 'filter', input: nearest, condition: conjunction(after)! },
        results: [...stored.columns, distance],
      },
      [call.alias ?? 'vector_search'],
      table,
    );
  } catch (error) {
    throw located(error, place.source, call.at);
  }
}

function readArguments({ args }: VectorSearchCall, names: Names): Arguments {
  const { source } = names;
  const values: Record<string, unknown> = {};
  for (const {
    key: { at },
    value: node,
  } of args) {
    const key = keyAt(source, at);
    if (key in values) throw locatedError(source, at, 'INVALID_ARGUMENT', `'${key}' is given twice. Keep one.`);
    const expr = bindExpression(node, names);
    try {
      values[key] =
        key === 'query_vector'
          ? literal(constantValue(expr), expr.type)
          : readConstant<unknown>(key, expr, READINGS[key as keyof Options]);
    } catch (error) {
      throw located(error, source, node.at);
    }
  }
  const missing = ['table', 'column', 'query_vector'].find((key) => !(key in values));
  if (missing)
    throw new GrebeError('INVALID_ARGUMENT', `vector_search() lacks '${missing}'. Add '${missing}' = value.`);
  return values as Arguments;
}

function keyAt(source: Source, at: TokenIndex): string {
  const key = String(source.tokens[at]!.constant!.value).toLowerCase();
  if (KEYS.includes(key)) return key;
  if (REFUSED_KEYS.has(key)) throw unsupported(source, at, `'${key}' in vector_search(); use 'version' or 'tag'`);
  const advice = suggestion(key, KEYS, `The keys are ${KEYS.join(', ')}.`);
  throw locatedError(source, at, 'INVALID_ARGUMENT', `vector_search() has no key '${key}'. ${advice}`);
}

function tableNameOf({ table, version, tag }: Arguments): TableName {
  const name = parseTableName(table);
  if (version === undefined) return tag === undefined ? name : { ...name, version: tag };
  if (tag === undefined) return { ...name, version: BigInt(version) };
  throw new GrebeError('INVALID_ARGUMENT', "vector_search() has both 'version' and 'tag'. Keep one.");
}

export function metricOf({ metric, use_index }: VectorOptions, table: TableInfo, column: string): IndexMetric {
  const indexed = table.vectorIndexes.find((index) => index.column === column)?.metric;
  if (metric && indexed && metric !== indexed && use_index !== false) {
    const problem = `The index on ${column} ranks by ${indexed}, not ${metric}.`;
    throw new GrebeError('INVALID_ARGUMENT', `${problem} Leave 'metric' out, or add 'use_index' = 'false'.`);
  }
  return metric ?? indexed ?? 'l2';
}

export function searchedDistance(measure: Measure, column: Expr, vector: Literal, { use_index }: VectorOptions): Expr {
  const [name] = [...DISTANCE_FUNCTIONS].find(
    ([, each]) => each.measure === measure && each.approximate === (use_index !== false),
  )!;
  const score = bindCall(name, [column, vector]);
  const query = ((score as Call).args[1] as Literal).value as Float32Array | null;
  if (query?.length && query.every(Number.isFinite)) return score;
  throw new GrebeError('INVALID_ARGUMENT', "'query_vector' is NULL, empty or not finite. Pass an array of numbers.");
}

export function settingsOf({ use_index, nprobes, l_search, refine_factor }: VectorOptions): Partial<SearchSettings> {
  return {
    ...(use_index !== undefined && { useIndex: use_index }),
    ...(nprobes !== undefined && { nprobe: nprobes }),
    ...(l_search !== undefined && { searchList: l_search }),
    ...(refine_factor !== undefined && { refineFactor: refine_factor }),
  };
}

async function bindFilter(text: string, stored: BoundRelation, { binding, level }: Place): Promise<Expr> {
  try {
    const cursor = new Cursor(lift(tokenize(text), []));
    const { expression, source, subqueries } = readTerm(cursor);
    cursor.expectEnd();
    const scope = new Scope({ binding, source, commonTable: null, outer: null, level }, stored);
    return bindCondition(expression, await namesWith(scope, subqueries), "'filter'");
  } catch (error) {
    // Its position is one within the filter, not within the statement.
    throw error instanceof GrebeError && error.position
      ? new GrebeError(error.code, `In 'filter': ${error.message}`, { cause: error })
      : error;
  }
}
