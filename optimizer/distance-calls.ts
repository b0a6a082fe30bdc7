import { DISTANCE_FUNCTIONS, type DistanceRange, MEASURES, type Measure } from '../core/distance.ts';
import { type Call, type Expr, sameExpr } from '../core/expressions/expr.ts';
import { QUERY_VECTOR } from '../core/operators/scan-columns.ts';
import { isFloatArray } from '../core/types.ts';

/** The distance from a vector column to a constant, or in a batch to each query vector (`query` null). */
export type DistanceCall = Readonly<{
  call: Call;
  column: string;
  measure: Measure;
  approximate: boolean;
  query: Float32Array | null;
}>;

export function isDistance(expr: Expr): expr is Call {
  return expr.kind === 'call' && DISTANCE_FUNCTIONS.has(expr.name);
}

/** The call as something to search for, or why it is not. */
export function asDistanceCall(call: Expr): DistanceCall | string {
  if (!isDistance(call)) return 'the first sort key is not a distance function alone';
  const isQuery = (arg: Expr): boolean => arg.kind === 'literal' || sameExpr(arg, QUERY_VECTOR);
  const [column, query] = isQuery(call.args[0]!) ? call.args.toReversed() : call.args;
  if (column?.kind !== 'column' || !isFloatArray(column.type)) return 'the distance is not from a FLOAT vector column';
  if (!isQuery(query!)) return 'the query vector is not a constant';
  const found = { call, column: column.id, ...DISTANCE_FUNCTIONS.get(call.name)! };
  if (query!.kind !== 'literal') return { ...found, query: null };
  return query!.value instanceof Float32Array && query!.value.length > 0
    ? { ...found, query: query!.value }
    : 'the query vector is NULL or empty';
}

/** Why an index cannot rank rows for this vector; null if it can. */
export function whyUnrankable(query: Float32Array, measure: Measure): string | null {
  let squaredNorm = 0;
  for (let at = 0; at < query.length; at++) squaredNorm += query[at]! * query[at]!;
  if (!Number.isFinite(Math.fround(squaredNorm))) return 'the length of the query vector is not finite';
  return MEASURES[measure].metric === 'cosine' && Math.fround(squaredNorm) === 0
    ? 'a zero query vector has no direction'
    : null;
}

export const WHOLE_RANGE: DistanceRange = { min: Number.NEGATIVE_INFINITY, max: Number.POSITIVE_INFINITY };

/** A condition that compares a distance with constants, as the 32-bit distances that pass it. With a NULL bound none does. */
export function asRange(term: Expr): Readonly<{ call: Call; range: DistanceRange }> | null {
  if (term.kind !== 'call') return null;
  const [subject, ...operands] = term.args;
  const isWidened =
    subject?.kind === 'call' && (subject.name === 'cast' || subject.name === 'widen') && subject.type.kind === 'double';
  const call = isWidened ? subject.args[0]! : subject;
  const bounds = operands.map((operand) => (operand.kind === 'literal' ? operand.value : undefined));
  if (!call || !isDistance(call) || !bounds.every((bound) => bound === null || Number.isFinite(bound))) return null;
  const [first, second] = bounds as [number, number];
  const limits: Partial<DistanceRange> | undefined = {
    '<': { max: -floatAbove(-first, true) },
    '<=': { max: -floatAbove(-first, false) },
    '>': { min: floatAbove(first, true) },
    '>=': { min: floatAbove(first, false) },
    between: { min: floatAbove(first, false), max: -floatAbove(-second, false) },
  }[term.name];
  if (!limits) return null;
  return {
    call,
    range: bounds.includes(null) ? { min: WHOLE_RANGE.max, max: WHOLE_RANGE.min } : { ...WHOLE_RANGE, ...limits },
  };
}

/** The least 32-bit float that is at least `bound`, or above it if `strictly`. */
function floatAbove(bound: number, strictly: boolean): number {
  const nearest = Math.fround(bound);
  if (nearest > bound || (nearest === bound && !strictly)) return nearest;
  if (nearest === 0) return 2 ** -149;
  const bits = new Int32Array(Float32Array.of(nearest).buffer);
  bits[0]! += Math.sign(nearest);
  return new Float32Array(bits.buffer)[0]!;
}
