import type { Column } from '../../columns/column.ts';
import { sliceColumn } from '../../columns/select.ts';
import { castColumn } from '../cast.ts';
import type { FunctionDefinition } from '../definition.ts';
import { describeExpr } from '../describe.ts';
import { overflow } from '../numbers.ts';

function needsTarget(): never {
  throw new Error('a cast is bound by castTo or coerce, which know its target type');
}

function nullCount(column: Column): number {
  const own = column.nulls?.reduce((sum, flag) => sum + flag, 0) ?? 0;
  if (column.type.kind !== 'array') return own;
  return own + nullCount(sliceColumn(column.children[0]!, column.offsets[0]!, column.offsets[column.length]!));
}

export const CASTS: readonly FunctionDefinition[] = [
  {
    name: 'cast',
    usage: 'CAST(x AS type)',
    summary:
      'NULL if the type cannot hold `x`. A cast to an integer drops the fraction; one to DECIMAL or TIMESTAMP rounds. ' +
      '`TRY_CAST` is the same.',
    arity: [1, 1],
    bind: needsTarget,
    evaluate: ({ args, type }, rows) => castColumn(rows.evaluate(args[0]!), type),
  },
  {
    name: 'widen',
    summary: 'An implicit cast whose target may be too small for some values, which is then an error.',
    arity: [1, 1],
    bind: needsTarget,
    evaluate: ({ args, type }, rows) => {
      const source = rows.evaluate(args[0]!);
      const result = castColumn(source, type);
      if (nullCount(result) > nullCount(source)) throw overflow(describeExpr(args[0]!), type);
      return result;
    },
  },
];
