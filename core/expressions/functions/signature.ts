import type { SqlType } from '../../types.ts';
import { call, type Evaluator, type FunctionDefinition } from '../definition.ts';
import type { Expr } from '../expr.ts';

/** Casts an argument of the function `name` to the type that it takes, or refuses it. */
export type Parameter = (arg: Expr, name: string) => Expr;

export type Signature = Pick<FunctionDefinition, 'name' | 'aliases' | 'arity'> & Readonly<{ usage: string }>;

/** Reads names and arity from a usage such as `name|alias(a[, b])` or `name(a, ...)`, so that they cannot disagree. */
export function signature(written: string): Signature {
  const open = written.indexOf('(');
  const [name, ...aliases] = written.slice(0, open).split('|');
  const parameters = written.slice(open);
  const count = (text: string): number => text.match(/[a-z]+/g)?.length ?? 0;
  const most = parameters.includes('...') ? Infinity : count(parameters);
  return { name: name!, aliases, usage: name + parameters, arity: [count(parameters.replace(/\[.*?\]/g, '')), most] };
}

/** A function that casts each argument on its own. The last of `takes` serves all further arguments. */
export function define(
  usage: string,
  summary: string,
  takes: readonly Parameter[],
  gives: SqlType | ((args: readonly Expr[], name: string) => SqlType),
  evaluate: Evaluator,
): FunctionDefinition {
  const bind = (written: readonly Expr[], name: string): Expr => {
    const args = written.map((arg, at) => (takes[at] ?? takes.at(-1)!)(arg, name));
    return call(name, args, typeof gives === 'function' ? gives(args, name) : gives);
  };
  return { ...signature(usage), summary, bind, evaluate };
}

/** A function that binds to other functions, or to a constant, and so is never evaluated itself. */
export function shorthand(usage: string, summary: string, bind: FunctionDefinition['bind']): FunctionDefinition {
  const evaluate = (): never => {
    throw new Error(`${usage} is replaced when it is bound`);
  };
  return { ...signature(usage), summary, bind, evaluate };
}

export const anyType: Parameter = (arg) => arg;
