import { LRUCache } from 'lru-cache';
import { MiB } from '../../core/limits.ts';
import { parseSelect } from './adapter.ts';
import type { Cursor } from './cursor.ts';
import { lift, shapeOf } from './lift.ts';
import type { Expression, Query, Select, Term, TokenIndex } from './syntax.ts';
import { type Source, tokenize } from './tokens.ts';

/** Sized by each statement's text, which the names cut from it keep alive, plus about what its tree takes. */
const selectsByShape = new LRUCache<string, Select>({ maxSize: 32 * MiB });
const TREE_BYTES_PER_TOKEN = 200;

export function startsQuery(cursor: Cursor, ahead = 0): boolean {
  const key = cursor.peek(ahead)?.key;
  return key === 'select' || key === 'with' || (key === '(' && cursor.peek(ahead + 1)?.key === 'select');
}

/** Reads to the end of the statement. */
export function readQuery(cursor: Cursor): Query {
  const { source } = cursor;
  const shape = shapeOf(source);
  let select = selectsByShape.get(shape);
  if (!select) {
    select = parseSelect(source, cursor.at);
    selectsByShape.set(shape, select, { size: source.sql.length + source.tokens.length * TREE_BYTES_PER_TOKEN });
  }
  cursor.at = source.tokens.length;
  return { select, source };
}

/** The parser reads only whole statements, so a term is given to it as the condition of this one. */
const TERM_PREFIX = lift(tokenize('select 1 where'), []).tokens;
const ENDS_TERM = new Set([',', ')', ']', 'where', 'order', 'limit', 'from', 'returning']);

/** Reads the expressions of one statement. A constant skips the parser, and others go through it once per shape. */
export class TermReader {
  readonly #cursor: Cursor;
  readonly #byShape = new Map<string, Expression>();

  constructor(cursor: Cursor) {
    this.#cursor = cursor;
  }

  read(): Term {
    const cursor = this.#cursor;
    const { source, at } = cursor;
    const end = this.#end();
    if (end === at) throw cursor.expected('a value');
    if (end === at + 1 && cursor.sees('default')) throw cursor.unsupported('DEFAULT as a value; leave the column out');
    const { start, constant } = cursor.peek()!;
    cursor.at = end;
    if (end === at + 1 && constant) return { expression: { kind: 'constant', at }, source };

    const tokens = [...TERM_PREFIX.map((token) => ({ ...token, start })), ...source.tokens.slice(at, end)];
    const part: Source = { sql: source.sql, tokens, following: source.tokens[end] };
    const shape = shapeOf(part);
    if (!this.#byShape.has(shape)) this.#byShape.set(shape, parseSelect(part, 0).where!);
    return { expression: this.#byShape.get(shape)!, source: part };
  }

  #end(): TokenIndex {
    const { tokens } = this.#cursor.source;
    let depth = 0;
    for (let at = this.#cursor.at; at < tokens.length; at++) {
      const { key } = tokens[at]!;
      const before = tokens[at - 1]?.key;
      // After these two, the words above go on with the term: IS DISTINCT FROM, or a qualified column.
      if (depth === 0 && ENDS_TERM.has(key) && before !== 'distinct' && before !== '.') return at;
      if (key === '(' || key === '[') depth++;
      else if (key === ')' || key === ']') depth--;
    }
    return tokens.length;
  }
}
