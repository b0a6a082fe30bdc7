import type { Column } from '../columns/column.ts';
import type { SqlType } from '../types.ts';
import type { Call, Expr } from './expr.ts';

/** The rows that an expression is evaluated for. There is at least one. */
export type Rows = Readonly<{
  count: number;
  /** A column of `count` rows, or of one row that stands for all of them. */
  evaluate(expr: Expr): Column;
  /** Some of these rows, by ascending position. The others are not evaluated, so they cannot raise errors. */
  narrow(positions: Int32Array): Rows;
}>;

export type Evaluator = (call: Call, rows: Rows) => Column;

/** Everything about one function or operator: its types, its evaluation and its entry in docs/functions.md. */
export type FunctionDefinition = Readonly<{
  name: string;
  aliases?: readonly string[];
  /** How SQL writes it. SQL can call it by name if this begins `name(`; without one it is internal and has no entry. */
  usage?: string;
  summary: string;
  /** The least and the most arguments. */
  arity: readonly [number, number];
  /** Gives the call with its arguments cast to the types that `evaluate` takes, or a simpler expression. */
  bind(args: readonly Expr[], name: string, statementTimeMs?: number): Expr;
  evaluate: Evaluator;
}>;

export function call(name: string, args: readonly Expr[], type: SqlType): Call {
  return { kind: 'call', name, args, type };
}
