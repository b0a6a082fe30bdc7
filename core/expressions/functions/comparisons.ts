import { type Column, type NumberArray, readDecimal } from '../../columns/column.ts';
import { type RowComparator, valueComparator } from '../../columns/compare.ts';
import { takeColumn } from '../../columns/select.ts';
import { columnOf } from '../../columns/values.ts';
import { BOOLEAN, NULL } from '../../types.ts';
import { castTo, narrowLiteral, readLike, unify } from '../coerce.ts';
import { call, type Evaluator, type FunctionDefinition } from '../definition.ts';
import type { Call, Expr } from '../expr.ts';
import {
  allPositions,
  booleanColumn,
  isNullAt,
  nullOnNull,
  nullsIfAny,
  resultLength,
  stepOf,
  testRows,
} from '../kernel.ts';
import { asDecimal, isExact, rescale } from '../numbers.ts';

/** The expressions in types that can be compared. The first keeps its type if the others are literals that fit it. */
export function comparable(exprs: readonly Expr[], name: string): Expr[] {
  const guide = exprs.find(({ type }) => type.kind !== 'string' && type.kind !== 'null')?.type ?? NULL;
  const read = exprs.map((expr) => readLike(expr, guide));
  const { type } = read[0]!;
  const narrowed = read.map((expr, at) => (at > 0 && expr.kind === 'literal' && narrowLiteral(expr, type)) || expr);
  // Decimals are compared at their own scales, since 38 digits may not hold both.
  const areDecimals = exprs.length === 2 && narrowed.every((expr) => isExact(expr.type));
  return areDecimals && narrowed.some((expr) => expr.type.kind === 'decimal')
    ? narrowed.map((expr) => castTo(expr, asDecimal(expr.type)))
    : unify(narrowed, name);
}

/** Orders the two columns' values at one row of a result, where neither is NULL. */
export function orderAt(left: Column, right: Column): (row: number) => number {
  const compare = comparatorOf(left, right);
  const [leftStep, rightStep] = [stepOf(left), stepOf(right)];
  return (row) => compare(row * leftStep, row * rightStep);
}

function comparatorOf(left: Column, right: Column): RowComparator {
  const [leftScale, rightScale] = [asDecimal(left.type).scale, asDecimal(right.type).scale];
  if (leftScale === rightScale) return valueComparator(left, right);
  const scale = Math.max(leftScale, rightScale);
  return (a, b) =>
    Number(
      rescale(readDecimal(left.values as BigInt64Array, a), leftScale, scale) -
        rescale(readDecimal(right.values as BigInt64Array, b), rightScale, scale),
    );
}

/** A comparison's result, 0 or 1, when the left side is below, equal to and above the right. */
type Outcomes = readonly [number, number, number];

function compareColumns(left: Column, right: Column, [below, equal, above]: Outcomes): Uint8Array {
  const values = new Uint8Array(resultLength([left, right]));
  const bound = right.length === 1 && right.offsets.length === 0 ? right.values[0] : undefined;
  if (typeof bound === 'number' && !Number.isNaN(bound)) {
    // The usual filter, without a call or a branch per row. A NaN falls through to `above`, where it belongs.
    const numbers = left.values as NumberArray;
    for (let row = 0; row < values.length; row++) {
      const value = numbers[row]!;
      values[row] = above ^ (Number(value < bound) & (below ^ above)) ^ (Number(value === bound) & (equal ^ above));
    }
    return values;
  }
  const compare = comparatorOf(left, right);
  const [leftStep, rightStep] = [stepOf(left), stepOf(right)];
  for (let row = 0; row < values.length; row++) {
    const order = compare(row * leftStep, row * rightStep);
    values[row] = order < 0 ? below : order === 0 ? equal : above;
  }
  return values;
}

/** `mirror` is the operator with its sides exchanged, which is how a literal gets to the right. */
function bindComparison(mirror: string): FunctionDefinition['bind'] {
  return ([left, right], name) =>
    left!.kind === 'literal' && right!.kind !== 'literal'
      ? call(mirror, comparable([right!, left!], name), BOOLEAN)
      : call(name, comparable([left!, right!], name), BOOLEAN);
}

function comparison(name: string, mirror: string, outcomes: Outcomes, summary: string): FunctionDefinition {
  return {
    name,
    usage: `a ${name} b`,
    summary,
    arity: [2, 2],
    bind: bindComparison(mirror),
    evaluate: nullOnNull(([left, right], { nulls }) => booleanColumn(compareColumns(left!, right!, outcomes), nulls)),
  };
}

/** The constants of an IN list, sorted for binary search, and the items that are not constants. */
type InList = Readonly<{ sorted: Column; hasNull: boolean; computed: readonly Expr[] }>;

const inLists = new WeakMap<Call, InList>();

export function inListOf(test: Call): InList {
  const known = inLists.get(test);
  if (known) return known;
  const items = test.args.slice(1);
  const constants = items.filter((item) => item.kind === 'literal').map((item) => item.value);
  const unsorted = columnOf(
    items[0]!.type,
    constants.filter((value) => value !== null),
  );
  const list = {
    sorted: takeColumn(unsorted, allPositions(unsorted.length).sort(valueComparator(unsorted, unsorted))),
    hasNull: constants.includes(null),
    computed: items.filter((item) => item.kind !== 'literal'),
  };
  inLists.set(test, list);
  return list;
}

const evaluateIn: Evaluator = (test, rows) => {
  const { sorted, hasNull, computed } = inListOf(test);
  const operand = rows.evaluate(test.args[0]!);
  const length = computed.length > 0 ? rows.count : operand.length;
  const found = new Uint8Array(length);
  const unknown = new Uint8Array(length).fill(Number(hasNull));
  const compare = comparatorOf(operand, sorted);
  const step = stepOf(operand);
  for (let row = 0; row < length; row++) {
    for (let low = 0, high = sorted.length; low < high && found[row] === 0; ) {
      const middle = (low + high) >>> 1;
      const order = compare(row * step, middle);
      if (order === 0) found[row] = 1;
      else if (order < 0) high = middle;
      else low = middle + 1;
    }
  }
  for (const expr of computed) {
    const item = rows.evaluate(expr);
    const order = orderAt(operand, item);
    for (let row = 0; row < length; row++) {
      if (isNullAt(item, row)) unknown[row] = 1;
      else if (order(row) === 0) found[row] = 1;
    }
  }
  for (let row = 0; row < length; row++) unknown[row] = isNullAt(operand, row) ? 1 : unknown[row]! & ~found[row]!;
  return booleanColumn(found, nullsIfAny(unknown));
};

function bindIn(args: readonly Expr[]): Expr {
  const { type } = args[0]!;
  // An exact number that the operand's type cannot hold matches nothing. Leaving it out spares the operand a cast.
  const cannotMatch = (item: Expr): boolean =>
    item.kind === 'literal' && isExact(type) && isExact(item.type) && !narrowLiteral(item, type);
  const possible = args.filter((arg, at) => at === 0 || !cannotMatch(arg));
  return call('in', comparable(possible.length > 1 ? possible : args.slice(0, 2), 'IN'), BOOLEAN);
}

const evaluateBetween: Evaluator = ({ args }, rows) => {
  const columns = args.map((arg) => rows.evaluate(arg));
  const [operand, low, high] = columns as [Column, Column, Column];
  const [fromLow, fromHigh] = [orderAt(operand, low), orderAt(operand, high)];
  const values = new Uint8Array(resultLength(columns));
  const nulls = new Uint8Array(values.length);
  for (let row = 0; row < values.length; row++) {
    const [lowIsNull, highIsNull] = [isNullAt(low, row), isNullAt(high, row)];
    const isOutside = (!lowIsNull && fromLow(row) < 0) || (!highIsNull && fromHigh(row) > 0);
    if (isNullAt(operand, row) || (!isOutside && (lowIsNull || highIsNull))) nulls[row] = 1;
    else if (!isOutside) values[row] = 1;
  }
  return booleanColumn(values, nullsIfAny(nulls));
};

export const COMPARISONS: readonly FunctionDefinition[] = [
  comparison('=', '=', [0, 1, 0], 'Equal. Strings compare by their UTF-8 bytes. NaN equals NaN and is above Infinity.'),
  comparison('<>', '<>', [1, 0, 1], 'Not equal. Also written `!=`.'),
  comparison('<', '>', [1, 0, 0], 'Less.'),
  comparison('<=', '>=', [1, 1, 0], 'Less or equal.'),
  comparison('>', '<', [0, 0, 1], 'Greater.'),
  comparison('>=', '<=', [0, 1, 1], 'Greater or equal.'),
  {
    name: '<=>',
    usage: 'a <=> b',
    summary: 'Equal, or both NULL; never NULL. Also written `IS NOT DISTINCT FROM`, and negated as `IS DISTINCT FROM`.',
    arity: [2, 2],
    bind: bindComparison('<=>'),
    evaluate: ({ args }, rows) => {
      const [left, right] = [rows.evaluate(args[0]!), rows.evaluate(args[1]!)];
      const order = orderAt(left, right);
      return testRows({ length: resultLength([left, right]), nulls: null }, (row) =>
        isNullAt(left, row) ? isNullAt(right, row) : !isNullAt(right, row) && order(row) === 0,
      );
    },
  },
  {
    name: 'is null',
    usage: 'a IS [NOT] NULL',
    summary: 'Never NULL itself, nor are `IS [NOT] TRUE`, `FALSE` and `UNKNOWN`.',
    arity: [1, 1],
    bind: (args, name) => call(name, args, BOOLEAN),
    evaluate: ({ args }, rows) => {
      const { nulls, length } = rows.evaluate(args[0]!);
      return booleanColumn(nulls ?? new Uint8Array(length));
    },
  },
  {
    name: 'between',
    usage: 'a [NOT] BETWEEN low AND high',
    summary: '`a >= low AND a <= high`.',
    arity: [3, 3],
    bind: (args, name) => call(name, comparable(args, 'BETWEEN'), BOOLEAN),
    evaluate: evaluateBetween,
  },
  {
    name: 'in',
    usage: 'a [NOT] IN (b, ...)',
    summary: 'TRUE if `a` equals an item, else NULL if `a` or an item is NULL.',
    arity: [2, Infinity],
    bind: bindIn,
    evaluate: evaluateIn,
  },
];
