import type { Column } from '../columns/column.ts';
import { valuesOf } from '../columns/values.ts';
import { BOOLEAN } from '../types.ts';
import { bindCall } from './bind-call.ts';
import { unify } from './coerce.ts';
import { evaluate } from './evaluate.ts';
import { columnRef, type Expr, literal } from './expr.ts';
import { comparable } from './functions/comparisons.ts';
import { inSet } from './functions/in-set.ts';

/** Up to this many values stay literals of a plain `in`, which prunes buckets, files and pages. */
export const MOST_LISTED_VALUES = 10_000;

/** `operand IN (SELECT ..)`, given the subquery's values. */
export function bindInValues(operand: Expr, values: Column): Expr {
  const [subject, item] = comparable([operand, columnRef('$0', values.type)], 'IN') as [Expr, Expr];
  if (values.length === 0) return literal(false, BOOLEAN);
  const batch = { rowCount: values.length, columns: new Map([['$0', values]]) };
  if (values.length <= MOST_LISTED_VALUES) {
    // Text that is no value of the operand's type is a NULL, as in a comparison of two columns.
    const items = values.type.kind === 'string' ? evaluate(item, batch) : values;
    return bindCall('in', [operand, ...valuesOf(items).map((value) => literal(value, items.type))]);
  }
  const [key, keyOfItem] = unify([subject, item], 'IN') as [Expr, Expr];
  return inSet(key, evaluate(keyOfItem, batch));
}
