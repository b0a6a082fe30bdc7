import { type Column, fixedColumn } from '../../columns/column.ts';
import { FLOAT, INT, type MapType } from '../../types.ts';
import { coerce, wrongType } from '../coerce.ts';
import { call, type FunctionDefinition } from '../definition.ts';
import type { Expr } from '../expr.ts';
import { nullOnNull, stepOf } from '../kernel.ts';

export const SPARSE_VECTOR: MapType = { kind: 'map', key: INT, value: FLOAT };
export const SPARSE_PRODUCT = 'sparse_inner_product';

export function bindSparseProduct(args: readonly Expr[], name: string): Expr {
  const vectors = args.map((arg) => {
    if (['map', 'string', 'null'].includes(arg.type.kind)) return coerce(arg, SPARSE_VECTOR);
    throw wrongType(name, 'two maps from integers to numbers', arg);
  });
  return call(SPARSE_PRODUCT, vectors[0]!.kind === 'literal' ? vectors.reverse() : vectors, FLOAT);
}

/** A row's weight for each key. An entry with a NULL counts for nothing, and those of one key add up. */
export function weightsAt({ offsets, children: [entries] }: Column, row: number): Map<number, number> {
  const [keys, values] = entries!.children as [Column, Column];
  const weights = new Map<number, number>();
  for (let at = offsets[row]!; at < offsets[row + 1]!; at++) {
    const key = keys.values[at] as number;
    if (!keys.nulls?.[at] && !values.nulls?.[at]) weights.set(key, (weights.get(key) ?? 0) + Number(values.values[at]));
  }
  return weights;
}

function productAt({ offsets, children }: Column, row: number, weights: ReadonlyMap<number, number>): number {
  const [keys, values] = children[0]!.children as [Column, Column];
  let sum = 0;
  for (let at = offsets[row]!; at < offsets[row + 1]!; at++) {
    const weight = weights.get(keys.values[at] as number);
    if (weight !== undefined && !keys.nulls?.[at] && !values.nulls?.[at]) sum += weight * (values.values[at] as number);
  }
  return sum;
}

export const SPARSE: FunctionDefinition = {
  name: SPARSE_PRODUCT,
  usage: `${SPARSE_PRODUCT}(a, b)`,
  summary: 'Dot product of two `MAP<INT, FLOAT>`; 0 if they share no key. `inner_product` of a map is the same.',
  arity: [2, 2],
  bind: bindSparseProduct,
  evaluate: nullOnNull(([a, b], { length, nulls }) => {
    const constant = b!.length === 1 ? weightsAt(b!, 0) : null;
    const products = new Float32Array(length);
    for (let row = 0; row < length; row++)
      products[row] = productAt(a!, row * stepOf(a!), constant ?? weightsAt(b!, row));
    return fixedColumn(FLOAT, products, nulls);
  }),
};
