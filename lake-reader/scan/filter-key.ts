import { hash } from 'node:crypto';
import type { Expr } from '../../core/expressions/expr.ts';
import { typeName, type Value } from '../../core/types.ts';

/** Spelling out a short filter is quicker than hashing it, but a long one would be compared at every look-up. */
const LONGEST_KEY = 200;

/** Equal for two filters only if they are the same. */
export function filterKey(filter: Expr): string {
  const text = spell(filter);
  return text.length <= LONGEST_KEY ? text : hash('sha256', text, 'base64');
}

function spell(expr: Expr): string {
  if (expr.kind === 'column') return JSON.stringify(expr.id);
  if (expr.kind === 'literal') return `${typeName(expr.type)}:${spellValue(expr.value)}`;
  return `${expr.name}:${typeName(expr.type)}(${expr.args.map(spell).join()})`;
}

function spellValue(value: Value): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (value === null || typeof value !== 'object') return Object.is(value, -0) ? '-0' : String(value);
  if (!ArrayBuffer.isView(value)) return `[${value.map(spellValue).join()}]`;
  return `'${Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString('base64')}'`;
}
