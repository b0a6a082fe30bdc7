import { formatValue } from '../text/format.ts';
import { MATCH_OPERATORS } from '../text/text-query.ts';
import { type SqlType, typeName, type Value } from '../types.ts';
import type { Call, Expr } from './expr.ts';

const SHOWN_ITEMS = 4;
const SHOWN_CHARACTERS = 60;

const INFIX = new Set('and or xor = <> < <= > >= <=> + - * / % div & | ^'.split(' '));
const PREFIX_OR_SUFFIX = new Set(['not', 'is null', 'in', 'in set', 'between', 'like', ...MATCH_OPERATORS]);

/** SQL-like text for EXPLAIN and for errors. Long lists and strings are cut short. */
export function describeExpr(expr: Expr): string {
  if (expr.kind === 'column') return expr.id;
  return expr.kind === 'literal' ? describeValue(expr.value, expr.type) : describeCall(expr);
}

function describeValue(value: Value, type: SqlType): string {
  if (value === null) return 'NULL';
  if (type.kind === 'array') {
    return `[${abbreviate(value as readonly Value[], (item) => describeValue(item, type.element))}]`;
  }
  if (type.kind === 'boolean') return value ? 'TRUE' : 'FALSE';
  const text = formatValue(value, type);
  const short = text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}...` : text;
  if (type.kind === 'string') return `'${short.replaceAll("'", "''")}'`;
  return ['date', 'time', 'timestamp', 'bytes'].includes(type.kind) ? `${type.kind.toUpperCase()} '${short}'` : short;
}

function abbreviate<T>(items: readonly T[], describe: (item: T) => string): string {
  const isLong = items.length > 2 * SHOWN_ITEMS;
  const shown = Array.from(isLong ? items.slice(0, SHOWN_ITEMS) : items, (item) => describe(item)).join(', ');
  return isLong ? `${shown}, ... ${items.length} items` : shown;
}

function describeCall({ name, args, type }: Call): string {
  const operand = (at: number): string => describeOperand(args[at]!, name);
  if (INFIX.has(name)) return args.map((_, at) => operand(at)).join(` ${name.toUpperCase()} `);
  switch (name) {
    case 'not':
      return `NOT ${operand(0)}`;
    case 'negative':
      return `-${operand(0)}`;
    case '~':
      return `~${operand(0)}`;
    case 'is null':
      return `${operand(0)} IS NULL`;
    case 'in':
      return `${operand(0)} IN (${abbreviate(args.slice(1), describeExpr)})`;
    case 'in set':
      return `${operand(0)} IN (${operand(2)} values)`;
    case 'between':
      return `${operand(0)} BETWEEN ${operand(1)} AND ${operand(2)}`;
    case 'like':
      return `${operand(0)} LIKE ${operand(1)}${args[2] ? ` ESCAPE ${operand(2)}` : ''}`;
    case 'match_any':
    case 'match_all':
    case 'match_phrase':
      return `${operand(0)} ${name.toUpperCase()} ${operand(1)}`;
    case 'cast':
    case 'widen':
      return `CAST(${describeExpr(args[0]!)} AS ${typeName(type)})`;
    case 'case':
      return `CASE ${describeBranches(args)} END`;
    case 'case of':
      return `CASE ${operand(0)} ${describeBranches(args.slice(1))} END`;
    case 'array':
      return `[${abbreviate(args, describeExpr)}]`;
    default:
      return `${name}(${args.map(describeExpr).join(', ')})`;
  }
}

function describeOperand(operand: Expr, parent: string): string {
  const text = describeExpr(operand);
  if (operand.kind !== 'call' || !(INFIX.has(operand.name) || PREFIX_OR_SUFFIX.has(operand.name))) return text;
  const isConnective = (name: string): boolean => name === 'and' || name === 'or' || name === 'xor';
  return isConnective(parent) && !isConnective(operand.name) ? text : `(${text})`;
}

function describeBranches(args: readonly Expr[]): string {
  const keyword = (at: number): string => (at === args.length - 1 ? 'ELSE' : at % 2 === 0 ? 'WHEN' : 'THEN');
  return args.map((arg, at) => `${keyword(at)} ${describeExpr(arg)}`).join(' ');
}
