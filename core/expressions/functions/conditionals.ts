import type { Column } from '../../columns/column.ts';
import { concatColumns, takeColumn } from '../../columns/select.ts';
import { castColumn } from '../cast.ts';
import { coerce, commonTypeOf, toCondition, unify } from '../coerce.ts';
import { call, type Evaluator, type FunctionDefinition, type Rows } from '../definition.ts';
import type { Expr } from '../expr.ts';
import { allPositions, broadcast, composePositions, isNullAt, nullOnNull, resultLength, stepOf } from '../kernel.ts';
import { comparable, orderAt } from './comparisons.ts';

/** Builds a column whose rows come from different branches. Each row goes to the first branch that accepts it. */
class Branches {
  /** The rows that no branch has taken, as positions among all rows. */
  open: Int32Array;
  readonly #rows: Rows;
  readonly #parts: Column[] = [];
  /** For each row, where its value lies in the parts laid end to end. */
  readonly #sources: Int32Array;
  #partRows = 0;

  constructor(rows: Rows) {
    this.open = allPositions(rows.count);
    this.#rows = rows;
    this.#sources = new Int32Array(rows.count);
  }

  evaluateOpen(expr: Expr): Column {
    return this.#rows.narrow(this.open).evaluate(expr);
  }

  /** Takes the open rows that `accepts`, by their place in `open`, and gives them the values that `valuesFor` makes. */
  take(accepts: (at: number) => boolean, valuesFor: (rows: Rows, places: Int32Array) => Column): void {
    const accepted = new Int32Array(this.open.length);
    const left = new Int32Array(this.open.length);
    let [acceptedCount, leftCount] = [0, 0];
    for (let at = 0; at < this.open.length; at++) {
      if (accepts(at)) accepted[acceptedCount++] = at;
      else left[leftCount++] = this.open[at]!;
    }
    if (acceptedCount === 0) return;
    const places = accepted.subarray(0, acceptedCount);
    const positions = composePositions(this.open, places);
    const part = valuesFor(this.#rows.narrow(positions), places);
    const step = stepOf(part);
    for (let at = 0; at < acceptedCount; at++) this.#sources[positions[at]!] = this.#partRows + at * step;
    this.#parts.push(part);
    this.#partRows += part.length;
    this.open = left.subarray(0, leftCount);
  }

  finish(otherwise: Expr): Column {
    this.take(
      () => true,
      (rows) => rows.evaluate(otherwise),
    );
    return this.#parts.length === 1 ? this.#parts[0]! : takeColumn(concatColumns(this.#parts), this.#sources);
  }
}

type BranchTest = (when: Column, open: Int32Array) => (at: number) => boolean;

/** `args` are WHEN and THEN in turn, and last the ELSE. */
function evaluateBranches(args: readonly Expr[], rows: Rows, test: BranchTest): Column {
  const branches = new Branches(rows);
  for (let at = 0; at + 1 < args.length && branches.open.length > 0; at += 2) {
    branches.take(test(branches.evaluateOpen(args[at]!), branches.open), (taken) => taken.evaluate(args[at + 1]!));
  }
  return branches.finish(args.at(-1)!);
}

const isWhen = (at: number, args: readonly Expr[]): boolean => at % 2 === 0 && at < args.length - 1;

/** The branches with their WHENs replaced and their results in one type. */
function bindBranches(args: readonly Expr[], whens: readonly Expr[], name: string): Expr[] {
  const type = commonTypeOf(
    args.filter((_, at) => !isWhen(at, args)),
    name,
  );
  return args.map((arg, at) => (isWhen(at, args) ? whens[at / 2]! : coerce(arg, type)));
}

function bindCase(args: readonly Expr[], name: string): Expr {
  const conditions = args.filter((_, at) => isWhen(at, args)).map((when) => toCondition(when, name.toUpperCase()));
  const bound = bindBranches(args, conditions, name.toUpperCase());
  return call(name, bound, bound.at(-1)!.type);
}

const evaluateCase: Evaluator = ({ args }, rows) =>
  evaluateBranches(args, rows, (when) => (at) => !isNullAt(when, at) && when.values[at * stepOf(when)] === 1);

function bindUnified(args: readonly Expr[], name: string): Expr {
  const unified = unify(args, name);
  return call(name, unified, unified[0]!.type);
}

function extreme(name: string, sign: 1 | -1): FunctionDefinition {
  return {
    name,
    usage: `${name}(a, ...)`,
    summary: `The ${sign > 0 ? 'largest' : 'smallest'} argument.`,
    arity: [1, Infinity],
    bind: (args) => bindUnified(args.length > 1 ? comparable(args, name) : args, name),
    evaluate: nullOnNull((args, { nulls }) => {
      const best = args.reduce((kept, next) => {
        const order = orderAt(next, kept);
        const sources = new Int32Array(resultLength([kept, next]));
        for (let row = 0; row < sources.length; row++) {
          sources[row] = order(row) * sign > 0 ? kept.length + row * stepOf(next) : row * stepOf(kept);
        }
        return takeColumn(concatColumns([kept, next]), sources);
      });
      return { ...best, nulls };
    }),
  };
}

export const CONDITIONALS: readonly FunctionDefinition[] = [
  {
    name: 'case',
    usage: 'CASE [x] WHEN a THEN b ... [ELSE c] END',
    summary: 'The result of the first WHEN that is TRUE, or that equals `x`. No other result is evaluated.',
    arity: [3, Infinity],
    bind: bindCase,
    evaluate: evaluateCase,
  },
  {
    name: 'case of',
    summary: 'CASE with an operand, which comes first and is evaluated once.',
    arity: [4, Infinity],
    bind: ([operand, ...args], name) => {
      const [subject, ...whens] = comparable([operand!, ...args.filter((_, at) => isWhen(at, args))], 'CASE');
      const bound = bindBranches(args, whens, 'CASE');
      return call(name, [subject!, ...bound], bound.at(-1)!.type);
    },
    evaluate: ({ args }, rows) => {
      const subject = broadcast(rows.evaluate(args[0]!), rows.count);
      return evaluateBranches(args.slice(1), rows, (when, open) => {
        const order = orderAt(takeColumn(subject, open), when);
        return (at) => !isNullAt(subject, open[at]!) && !isNullAt(when, at) && order(at) === 0;
      });
    },
  },
  {
    name: 'if',
    usage: 'if(condition, a, b)',
    summary: '`a` if the condition is TRUE, else `b`.',
    arity: [3, 3],
    bind: bindCase,
    evaluate: evaluateCase,
  },
  {
    name: 'coalesce',
    aliases: ['ifnull', 'nvl'],
    usage: 'coalesce(a, ...)',
    summary: 'The first argument that is not NULL. Later ones are not evaluated.',
    arity: [1, Infinity],
    bind: bindUnified,
    evaluate: ({ args }, rows) => {
      const branches = new Branches(rows);
      for (let at = 0; at + 1 < args.length && branches.open.length > 0; at++) {
        const values = branches.evaluateOpen(args[at]!);
        branches.take(
          (place) => !isNullAt(values, place),
          (_, places) => (places.length < values.length ? takeColumn(values, places) : values),
        );
      }
      return branches.finish(args.at(-1)!);
    },
  },
  {
    name: 'nullif',
    usage: 'nullif(a, b)',
    summary: 'NULL if `a = b`, else `a`.',
    arity: [2, 2],
    // `a` keeps its type, since it is the result; evaluation casts a copy of it for the comparison.
    bind: (args, name) => call(name, [args[0]!, unify(comparable(args, name), name)[1]!], args[0]!.type),
    evaluate: ({ args }, rows) => {
      const [a, b] = [rows.evaluate(args[0]!), rows.evaluate(args[1]!)];
      const compared = castColumn(a, b.type);
      const order = orderAt(compared, b);
      const nulls = new Uint8Array(resultLength([a, b]));
      for (let row = 0; row < nulls.length; row++) {
        const isEqual = !isNullAt(compared, row) && !isNullAt(b, row) && order(row) === 0;
        if (isEqual || isNullAt(a, row)) nulls[row] = 1;
      }
      return { ...broadcast(a, nulls.length), nulls };
    },
  },
  extreme('greatest', 1),
  extreme('least', -1),
];
