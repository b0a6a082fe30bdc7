import { LIMITS } from '../../core/limits.ts';
import type { Expression, TokenIndex } from './syntax.ts';
import { locatedError, type Source, syntaxError } from './tokens.ts';

/** Doris's precedence, loosest first. Operators of one level group from the left. */
const LEVELS = [
  'or',
  'xor',
  'and',
  'not',
  'test',
  'comparison',
  '|',
  '&',
  'sum',
  'product',
  '^',
  'sign',
  '[]',
] as const;

export type Operator = Readonly<{
  name: string;
  level: number;
  /** `list` takes the bracketed list after it as further arguments. */
  form: 'prefix' | 'infix' | 'postfix' | 'list';
  negated: boolean;
}>;

export type Spelling = Readonly<{ keys: readonly string[]; operator: Operator }>;

/** `spellings` are separated by commas. One with the word `not` in it is the negation of the operator. */
function spell(form: Operator['form'], level: (typeof LEVELS)[number], name: string, spellings = name): Spelling[] {
  return spellings.split(', ').map((spelling) => {
    const keys = spelling.split(' ');
    const negated = name !== 'not' && keys.includes('not') !== keys.includes('distinct');
    return { keys, operator: { name, level: LEVELS.indexOf(level), form, negated } };
  });
}

export const BEFORE_OPERAND: readonly Spelling[] = [
  spell('prefix', 'not', 'not', 'not, !'),
  spell('prefix', 'sign', 'negative', '-'),
  spell('prefix', 'sign', 'positive', '+'),
  spell('prefix', 'sign', '~'),
].flat();

export const AFTER_OPERAND: readonly Spelling[] = [
  spell('infix', 'or', 'or', 'or, ||'),
  spell('infix', 'xor', 'xor'),
  spell('infix', 'and', 'and', 'and, &&'),
  spell('postfix', 'test', 'is null', 'is null, is not null, is unknown, is not unknown'),
  spell('postfix', 'test', 'is true', 'is true, is not true'),
  spell('postfix', 'test', 'is false', 'is false, is not false'),
  spell('infix', 'test', '<=>', 'is distinct from, is not distinct from'),
  spell('infix', 'test', 'between', 'between, not between'),
  spell('infix', 'test', 'like', 'like, not like'),
  spell('infix', 'test', 'escape'),
  spell('infix', 'test', 'regexp', 'regexp, not regexp, rlike, not rlike'),
  spell('infix', 'test', 'match_any', 'match_any, not match_any, match, not match'),
  spell('infix', 'test', 'match_all', 'match_all, not match_all'),
  spell('infix', 'test', 'match_phrase', 'match_phrase, not match_phrase'),
  spell('list', 'test', 'in', 'in, not in'),
  spell('infix', 'comparison', '=', '=, =='),
  spell('infix', 'comparison', '<>', '<>, !='),
  ...['<', '<=', '>', '>=', '<=>'].map((name) => spell('infix', 'comparison', name)),
  spell('infix', '|', '|'),
  spell('infix', '&', '&'),
  ...['+', '-'].map((name) => spell('infix', 'sum', name)),
  ...['*', '/', 'div'].map((name) => spell('infix', 'product', name)),
  spell('infix', 'product', '%', '%, mod'),
  spell('infix', '^', '^'),
  spell('infix', '[]', 'json_extract_string', '-> >'),
  spell('infix', '[]', 'json_extract', '->'),
].flat(2);

export const SUBSCRIPT: Operator = spell('list', '[]', 'element_at')[0]!.operator;

/** One item of an expression as it is written, left to right. Whatever is in brackets is already an operand. */
export type Link =
  | Readonly<{ kind: 'operator'; at: TokenIndex; operator: Operator }>
  | Readonly<{ kind: 'list'; at: TokenIndex; items: readonly Expression[] }>
  | Expression;

/** Groups a run of operands and operators by precedence. */
export function groupByPrecedence(links: readonly Link[], source: Source): Expression {
  let next = 0;

  const operatorAhead = (): Operator | undefined => {
    const link = links[next];
    return link?.kind === 'operator' ? link.operator : undefined;
  };

  const readOperand = (depth: number): Expression => {
    const link = links[next++]!;
    if (link.kind === 'list') throw syntaxError(source, link.at);
    if (link.kind !== 'operator') return link;
    if (depth > LIMITS.operatorChain) throw chainTooLong(source, link.at);
    return {
      kind: 'operation',
      at: link.at,
      name: link.operator.name,
      args: [readFrom(link.operator.level, depth + 1)],
    };
  };

  const readArguments = ({ name, level, form }: Operator, at: TokenIndex, depth: number): readonly Expression[] => {
    if (form === 'postfix') return [];
    if (form === 'list') {
      const list = links[next++]!;
      if (list.kind !== 'list') return [list as Expression];
      if (list.items.length === 0 || (name !== 'in' && list.items.length > 1)) throw syntaxError(source, list.at + 1);
      return list.items;
    }
    if (name === 'escape') throw syntaxError(source, at, 'ESCAPE belongs after the pattern of a LIKE.');
    const args = [readFrom(level + 1, depth + 1)];
    const joiner = { between: 'and', like: 'escape', and: 'and', or: 'or' }[name];
    // AND and OR take all their terms, so that a long chain of them is not a deep tree.
    while (joiner && operatorAhead()?.name === joiner && (joiner === name || args.length === 1)) {
      next++;
      args.push(readFrom(level + 1, depth + 1));
    }
    if (name === 'between' && args.length === 1) throw syntaxError(source, at, 'Write BETWEEN low AND high.');
    return args;
  };

  const readFrom = (loosest: number, depth: number): Expression => {
    let left = readOperand(depth);
    for (let operator = operatorAhead(); operator && operator.level >= loosest; operator = operatorAhead()) {
      const { at } = links[next++]!;
      left = { kind: 'operation', at, name: operator.name, args: [left, ...readArguments(operator, at, depth)] };
      if (operator.negated) left = { kind: 'operation', at, name: 'not', args: [left] };
    }
    return left;
  };

  return readFrom(0, 0);
}

export function chainTooLong(source: Source, at: TokenIndex): Error {
  const problem = `The expression has more than ${LIMITS.operatorChain} levels of operators and calls.`;
  return locatedError(source, at, 'LIMIT_EXCEEDED', `${problem} Group a long chain with parentheses, in parts.`);
}
