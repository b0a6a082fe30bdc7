import type { Column } from '../../columns/column.ts';
import { BOOLEAN } from '../../types.ts';
import { toCondition } from '../coerce.ts';
import { call, type Evaluator, type FunctionDefinition } from '../definition.ts';
import type { Expr } from '../expr.ts';
import { allPositions, booleanColumn, nullOnNull, nullsIfAny, stepOf, testRows } from '../kernel.ts';

function bindConditions(args: readonly Expr[], name: string): Expr {
  return call(
    name,
    args.map((arg) => toCondition(arg, name.toUpperCase())),
    BOOLEAN,
  );
}

/** AND or OR. `decisive` is the value of one term that settles the whole. */
function connective(name: 'and' | 'or', decisive: boolean): FunctionDefinition {
  return {
    name,
    usage: `a ${name.toUpperCase()} b`,
    summary:
      `${String(decisive).toUpperCase()} if either side is, else NULL if either side is. ` +
      `\`b\` is evaluated only for rows that \`a\` leaves open. Also written \`${decisive ? '||' : '&&'}\`.`,
    arity: [1, Infinity],
    bind: (args) => {
      const terms = args
        .map((arg) => toCondition(arg, name.toUpperCase()))
        .flatMap((term) => (term.kind === 'call' && term.name === name ? term.args : term));
      const isLiteral = (term: Expr, value: boolean): boolean => term.kind === 'literal' && term.value === value;
      const settled = terms.find((term) => isLiteral(term, decisive));
      const open = terms.filter((term) => !isLiteral(term, !decisive));
      return settled ?? (open.length > 1 ? call(name, open, BOOLEAN) : (open[0] ?? terms[0]!));
    },
    evaluate: evaluateConnective(Number(decisive)),
  };
}

function evaluateConnective(decisive: number): Evaluator {
  return ({ args }, rows) => {
    const values = new Uint8Array(rows.count).fill(1 - decisive);
    const nulls = new Uint8Array(rows.count);
    let open = allPositions(rows.count);
    let openRows = rows;
    for (const arg of args) {
      const stillOpen = settle(openRows.evaluate(arg), decisive, open, values, nulls);
      if (stillOpen.length === 0) break;
      if (stillOpen.length < open.length) openRows = rows.narrow(stillOpen);
      open = stillOpen;
    }
    return booleanColumn(values, nullsIfAny(nulls));
  };
}

/** Records one term's result for the `open` rows, and gives those that it does not settle. */
function settle(term: Column, decisive: number, open: Int32Array, values: Uint8Array, nulls: Uint8Array): Int32Array {
  const step = stepOf(term);
  const [termValues, termNulls] = [term.values as Uint8Array, term.nulls];
  const stillOpen = new Int32Array(open.length);
  let count = 0;
  for (let at = 0; at < open.length; at++) {
    const row = open[at]!;
    if (termNulls !== null && termNulls[at * step] === 1) nulls[row] = 1;
    else if (termValues[at * step] === decisive) {
      values[row] = decisive;
      nulls[row] = 0;
      continue;
    }
    stillOpen[count++] = row;
  }
  return stillOpen.subarray(0, count);
}

export const LOGIC: readonly FunctionDefinition[] = [
  connective('and', false),
  connective('or', true),
  {
    name: 'xor',
    usage: 'a XOR b',
    summary: 'Whether exactly one side is TRUE.',
    arity: [2, 2],
    bind: bindConditions,
    evaluate: nullOnNull(([a, b], input) =>
      testRows(input, (row) => a!.values[row * stepOf(a!)] !== b!.values[row * stepOf(b!)]),
    ),
  },
  {
    name: 'not',
    usage: 'NOT a',
    summary: 'The opposite of `a`. Also written `!`.',
    arity: [1, 1],
    bind: bindConditions,
    evaluate: nullOnNull(([a], { length, nulls }) => {
      const source = a!.values as Uint8Array;
      const values = new Uint8Array(length);
      for (let row = 0; row < length; row++) values[row] = source[row]! ^ 1;
      return booleanColumn(values, nulls);
    }),
  },
];
