import { castTo, toNumber } from '../expressions/coerce.ts';
import { call, type FunctionDefinition } from '../expressions/definition.ts';
import { type Expr, literal } from '../expressions/expr.ts';
import { asDecimal, decimalType, isFloating, MAX_PRECISION } from '../expressions/numbers.ts';
import { BIGINT, DOUBLE, type SqlType } from '../types.ts';
import { type AggregateState, Count, DoubleSum, ExactSum, Extreme } from './aggregate-states.ts';

type Typed = Readonly<{ args: readonly Expr[]; type: SqlType }>;

/** An aggregate that keeps a state of its own. */
export type Primitive = Readonly<{
  start(call: Typed): AggregateState;
  /** How results over parts of the rows make the whole: by which aggregate, and in which type they travel. */
  merge(call: Typed): Readonly<{ name: string; partType: SqlType; ofNoParts?: Expr }>;
}>;

/** An aggregate that is an expression over primitive ones, which `part` adds over the same arguments. */
type Derived = Readonly<{ derive(call: Typed, part: (name: string, type: SqlType) => Expr): Expr }>;

/** Everything about one aggregate function, its entry in docs/functions.md included. */
export type AggregateDefinition = Pick<FunctionDefinition, 'name' | 'usage' | 'summary'> &
  Readonly<{
    /** Gives the arguments cast to the types that the state takes, and the result's type. */
    bind(args: readonly Expr[], name: string): Typed;
    ignoresDuplicates?: true;
  }> &
  (Primitive | Derived);

/** The type in which no sum of an exact type is likely to overflow. */
function widest(type: SqlType): SqlType {
  return decimalType(MAX_PRECISION, asDecimal(type).scale);
}

function summand(arg: Expr, name: string): Expr {
  const number = toNumber(arg, name);
  return isFloating(number.type) ? castTo(number, DOUBLE) : number;
}

function extreme(name: string, wanted: 'least' | 'greatest', summary: string): AggregateDefinition {
  return {
    name,
    usage: `${name}(x)`,
    summary,
    ignoresDuplicates: true,
    bind: (args) => ({ args, type: args[0]!.type }),
    start: ({ type }) => new Extreme(type, wanted),
    merge: ({ type }) => ({ name, partType: type }),
  };
}

const AVERAGE_SCALE = 4;

export const AGGREGATES: readonly AggregateDefinition[] = [
  {
    name: 'count',
    usage: 'count(*), count(x), count(DISTINCT x, ...)',
    summary: 'The number of rows, of values, or of different combinations without a NULL. A BIGINT, 0 for no rows.',
    bind: (args) => ({ args, type: BIGINT }),
    start: () => new Count(),
    merge: () => ({ name: 'sum', partType: BIGINT, ofNoParts: literal(0n, BIGINT) }),
  },
  {
    name: 'sum',
    usage: 'sum(x)',
    summary:
      'An exact BIGINT for integers and an exact DECIMAL(38, s) for decimals. ' +
      'Otherwise a DOUBLE, whose last digits depend on the order in which the rows arrive.',
    bind: ([written], name) => {
      const arg = summand(written!, name);
      const { kind } = arg.type;
      return { args: [arg], type: kind === 'decimal' ? widest(arg.type) : kind === 'double' ? DOUBLE : BIGINT };
    },
    start: ({ args: [arg], type }) => (isFloating(arg!.type) ? new DoubleSum() : new ExactSum(arg!.type, type)),
    merge: ({ args: [arg] }) => ({ name: 'sum', partType: isFloating(arg!.type) ? DOUBLE : widest(arg!.type) }),
  },
  {
    name: 'avg',
    usage: 'avg(x)',
    summary: `The mean: a DECIMAL with at least ${AVERAGE_SCALE} fraction digits for decimals, otherwise a DOUBLE.`,
    bind: ([written], name) => {
      const arg = summand(written!, name);
      if (arg.type.kind !== 'decimal') return { args: [arg], type: DOUBLE };
      return { args: [arg], type: decimalType(MAX_PRECISION, Math.max(arg.type.scale, AVERAGE_SCALE)) };
    },
    derive: ({ args: [arg], type }, part) => {
      const isDecimal = type.kind === 'decimal';
      const sum = part('sum', isDecimal ? widest(arg!.type) : DOUBLE);
      return call('/', [sum, castTo(part('count', BIGINT), isDecimal ? asDecimal(BIGINT) : DOUBLE)], type);
    },
  },
  extreme('min', 'least', 'The least value, of any type.'),
  extreme('max', 'greatest', 'The greatest value, of any type. NaN is above Infinity.'),
  extreme('any_value', 'least', 'One of the values, the same on any cluster.'),
];

export const AGGREGATES_BY_NAME: ReadonlyMap<string, AggregateDefinition> = new Map(
  AGGREGATES.map((definition) => [definition.name, definition]),
);
