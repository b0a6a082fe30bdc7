import { DISTANCE_FUNCTIONS, type Measure } from '../../distance.ts';
import { GrebeError } from '../../errors.ts';
import { distances } from '../../kernels/distances.ts';
import { LIMITS } from '../../limits.ts';
import { type ArrayType, FLOAT, FLOAT_ARRAY, isFloatArray } from '../../types.ts';
import { castTo, wrongType } from '../coerce.ts';
import { call, type FunctionDefinition } from '../definition.ts';
import { describeExpr } from '../describe.ts';
import type { Expr, Literal } from '../expr.ts';
import { isNumeric } from '../numbers.ts';
import { bindSparseProduct, SPARSE_PRODUCT } from './sparse.ts';

const SUMMARIES: Readonly<Record<Measure, string>> = {
  l1: 'Sum of absolute differences. Nearest first is ASC.',
  l2: 'Euclidean distance, with the square root taken. Nearest first is ASC.',
  l2_squared: 'Sum of squared differences. Nearest first is ASC.',
  inner_product: 'Dot product. Nearest first is DESC.',
  cosine_distance: '1 minus the cosine; 2 if either vector is zero. Nearest first is ASC.',
  cosine_similarity: 'The cosine; 0 if either vector is zero. Nearest first is DESC.',
};

/** Dense or sparse. */
export function isDistanceName(name: string): boolean {
  return DISTANCE_FUNCTIONS.has(name) || name === SPARSE_PRODUCT;
}

function notAVector(written: Literal): GrebeError {
  const problem = `${describeExpr(written)} is not a vector.`;
  return new GrebeError('INVALID_ARGUMENT', `${problem} Write numbers in brackets, as in [0.5, -1, 2e-3].`);
}

export function toVector(expr: Expr, name: string): Expr {
  const element = expr.type.kind === 'array' ? expr.type.element : undefined;
  const canConvert = element
    ? isNumeric(element) || element.kind === 'null'
    : expr.type.kind === 'string' || expr.type.kind === 'null';
  if (!canConvert) throw wrongType(name, 'arrays of numbers', expr);
  const vector = isFloatArray(expr.type) ? expr : castTo(expr, FLOAT_ARRAY);
  if (vector.kind !== 'literal' || (expr as Literal).value === null) return vector;
  if (!(vector.value instanceof Float32Array)) throw notAVector(expr as Literal);
  if (vector.value.length > LIMITS.vectorDimensions) {
    const problem = `The vector has ${vector.value.length} dimensions.`;
    throw new GrebeError('LIMIT_EXCEEDED', `${problem} Use at most ${LIMITS.vectorDimensions}.`);
  }
  return vector;
}

/** 0 if only the rows can tell, and for a NULL or empty vector, whose distance is NULL. */
function knownDimension(vector: Expr): number {
  if (vector.kind === 'literal') return (vector.value as Float32Array | null)?.length ?? 0;
  return (vector.type as ArrayType).dimension ?? 0;
}

function bindDistance(args: readonly Expr[], name: string): Expr {
  const isSparse = args.some(({ type }) => type.kind === 'map');
  if (isSparse && DISTANCE_FUNCTIONS.get(name)!.measure === 'inner_product') return bindSparseProduct(args, name);
  const vectors = args.map((arg) => toVector(arg, name));
  if (vectors[0]!.kind === 'literal') vectors.reverse();
  const [left, right] = vectors.map(knownDimension);
  if (left && right && left !== right) {
    const [a, b] = vectors.map(describeExpr);
    const problem = `${name} needs vectors of one length, but ${a} has ${left} dimensions and ${b} has ${right}.`;
    throw new GrebeError('DIMENSION_MISMATCH', `${problem} Use a vector from the model that filled the column.`);
  }
  return call(name, vectors, FLOAT);
}

export const DISTANCES: readonly FunctionDefinition[] = [...DISTANCE_FUNCTIONS].map(
  ([name, { measure, approximate }]) => ({
    name,
    usage: `${name}(a, b)`,
    summary: approximate
      ? `\`${name.replace('_approximate', '')}\`, except that a vector index may answer it with an estimate.`
      : SUMMARIES[measure],
    arity: [2, 2],
    bind: bindDistance,
    evaluate: ({ args }, rows) => {
      const [a, b] = [rows.evaluate(args[0]!), rows.evaluate(args[1]!)];
      return a.length < b.length ? distances(measure, b, a) : distances(measure, a, b);
    },
  }),
);
