import { type Column, columnBytes, fixedColumn, listColumn, nullColumn } from '../../columns/column.ts';
import { rowComparator } from '../../columns/compare.ts';
import { concatColumns, takeColumn } from '../../columns/select.ts';
import { GrebeError } from '../../errors.ts';
import { LIMITS } from '../../limits.ts';
import { type ArrayType, BIGINT, BOOLEAN, DOUBLE, INT, NULL, type SqlType } from '../../types.ts';
import { castColumn } from '../cast.ts';
import { castTo, coerce, toCount, unify, wrongType } from '../coerce.ts';
import { call, type Evaluator, type FunctionDefinition } from '../definition.ts';
import { columnRef, type Expr } from '../expr.ts';
import {
  broadcast,
  checkComputedBytes,
  isNullAt,
  nullOnNull,
  nullsIfAny,
  resultLength,
  stepOf,
  testRows,
  writableNulls,
} from '../kernel.ts';
import { comparable } from './comparisons.ts';

const arrayOf = (element: SqlType): ArrayType => ({ kind: 'array', element });

function toArray(expr: Expr, name: string): Expr & { type: ArrayType } {
  const array = expr.type.kind === 'null' ? castTo(expr, arrayOf(NULL)) : expr;
  if (array.type.kind !== 'array') throw wrongType(name, 'an array', expr);
  return array as Expr & { type: ArrayType };
}

const evaluateArray: Evaluator = ({ args, type }, rows) => {
  const items = args.map((arg) => rows.evaluate(arg));
  const length = resultLength(items);
  const offsets = new Int32Array(length + 1).map((_, row) => row * items.length);
  if (items.length === 0) return listColumn(type, offsets, nullColumn(NULL, 0));
  checkComputedBytes('array', length * items.length * Int32Array.BYTES_PER_ELEMENT);
  const sources = new Int32Array(length * items.length);
  let first = 0;
  items.forEach((item, at) => {
    for (let row = 0; row < length; row++) sources[row * items.length + at] = first + row * stepOf(item);
    first += item.length;
  });
  return listColumn(type, offsets, takeColumn(concatColumns(items), sources));
};

function repetition(name: string, usage: string, itemAt: 0 | 1): FunctionDefinition {
  return {
    name,
    usage,
    summary: `An array of \`count\` copies of \`x\`, at most ${LIMITS.vectorDimensions.toLocaleString('en')}.`,
    arity: [2, 2],
    bind: (args) =>
      call(
        name,
        args.map((arg, at) => (at === itemAt ? arg : toCount(arg, name))),
        arrayOf(args[itemAt]!.type),
      ),
    evaluate: ({ args, type }, rows) => {
      const item = rows.evaluate(args[itemAt]!);
      const written = rows.evaluate(args[1 - itemAt]!);
      const counts = broadcast(written, resultLength([item, written]));
      const offsets = new Int32Array(counts.length + 1);
      const bytesEach = Math.max(columnBytes(item) / item.length, Int32Array.BYTES_PER_ELEMENT);
      for (let row = 0; row < counts.length; row++) {
        const count = isNullAt(counts, row) ? 0 : (counts.values[row] as number);
        if (count < 0 || count > LIMITS.vectorDimensions) {
          const problem = `${name} cannot make ${count} copies.`;
          throw new GrebeError('INVALID_ARGUMENT', `${problem} Ask for 0 to ${LIMITS.vectorDimensions}.`);
        }
        offsets[row + 1] = offsets[row]! + count;
        checkComputedBytes(name, offsets[row + 1]! * bytesEach);
      }
      const sources = new Int32Array(offsets[counts.length]!);
      for (let row = 0; row < counts.length; row++) sources.fill(row * stepOf(item), offsets[row], offsets[row + 1]);
      return listColumn(type, offsets, takeColumn(item, sources), counts.nulls);
    },
  };
}

function sizeAt(array: Column, row: number): number {
  return array.offsets[row * stepOf(array) + 1]! - array.offsets[row * stepOf(array)]!;
}

export const ARRAYS: readonly FunctionDefinition[] = [
  {
    name: 'array',
    usage: 'array(a, ...)',
    summary: 'An array of the arguments, also written `[a, ...]`. A number written with a fraction is a DOUBLE here.',
    arity: [0, Infinity],
    bind: (args, name) => {
      const isFraction = (arg: Expr): boolean =>
        arg.kind === 'literal' && arg.type.kind === 'decimal' && arg.type.scale > 0;
      const items = unify(
        args.map((arg) => (isFraction(arg) ? castTo(arg, DOUBLE) : arg)),
        name,
      );
      return call(name, items, arrayOf(items[0]?.type ?? NULL));
    },
    evaluate: evaluateArray,
  },
  {
    name: 'element_at',
    usage: 'element_at(array, position)',
    summary: 'Also written `array[position]`: 1 is the first and -1 the last. NULL if there is no such position.',
    arity: [2, 2],
    bind: ([written, position], name) => {
      const array = toArray(written!, name);
      return call(name, [array, toCount(position!, name)], array.type.element);
    },
    evaluate: nullOnNull(([array, positions], input) => {
      const items = array!.children[0]!;
      if (items.length === 0) return nullColumn(input.call.type, 1);
      const nulls = writableNulls(input);
      const sources = new Int32Array(input.length);
      for (let row = 0; row < input.length; row++) {
        const size = sizeAt(array!, row);
        const position = positions!.values[row * stepOf(positions!)] as number;
        const skipped = position < 0 ? size + position : position - 1;
        if (skipped >= 0 && skipped < size) sources[row] = array!.offsets[row * stepOf(array!)]! + skipped;
        else nulls[row] = 1;
        if (items.nulls?.[sources[row]!] === 1) nulls[row] = 1;
      }
      return { ...takeColumn(items, sources), nulls: nullsIfAny(nulls) };
    }),
  },
  {
    name: 'array_size',
    aliases: ['size', 'cardinality'],
    usage: 'array_size(array)',
    summary: 'The number of elements in an array, or of entries in a map.',
    arity: [1, 1],
    bind: ([array], name) => call(name, [array!.type.kind === 'map' ? array! : toArray(array!, name)], BIGINT),
    evaluate: nullOnNull(([array], { length, nulls }) => {
      const sizes = new Int32Array(length);
      for (let row = 0; row < length; row++) sizes[row] = sizeAt(array!, row);
      return castColumn(fixedColumn(INT, sizes, nulls), BIGINT);
    }),
  },
  {
    name: 'array_contains',
    usage: 'array_contains(array, x)',
    summary: 'Whether an element equals `x`. A NULL `x` finds a NULL element.',
    arity: [2, 2],
    bind: ([written, wanted], name) => {
      const array = toArray(written!, name);
      const [element, item] = unify(comparable([columnRef('an element', array.type.element), wanted!], name), name);
      return call(name, [coerce(array, arrayOf(element!.type)), item!], BOOLEAN);
    },
    evaluate: ({ args }, rows) => {
      const [array, wanted] = [rows.evaluate(args[0]!), rows.evaluate(args[1]!)];
      if (array.length === 1 && isNullAt(array, 0)) return nullColumn(BOOLEAN, 1);
      const compare = rowComparator(array.children[0]!, wanted);
      return testRows(
        { length: resultLength([array, wanted]), nulls: array.length > 1 ? array.nulls : null },
        (row) => {
          const start = array.offsets[row * stepOf(array)]!;
          const end = start + sizeAt(array, row);
          for (let item = start; item < end; item++) if (compare(item, row * stepOf(wanted)) === 0) return true;
          return false;
        },
      );
    },
  },
  repetition('array_repeat', 'array_repeat(x, count)', 0),
  repetition('array_with_constant', 'array_with_constant(count, x)', 1),
];
