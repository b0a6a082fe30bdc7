import { LRUCache } from 'lru-cache';
import { MiB } from '../../core/limits.ts';
import { parseSelect } from './adapter.ts';
import { Cursor } from './cursor.ts';
import { LAKE_STATEMENTS, readHints } from './lake-statements.ts';
import { lift, shapeOf } from './lift.ts';
import { REFUSED_STATEMENTS } from './refusals.ts';
import { suggestion } from './suggest.ts';
import type { Query, Select, Statement } from './syntax.ts';
import { syntaxError, tokenize } from './tokens.ts';

/** Sized by each statement's text, which the names cut from it keep alive, plus about what its tree takes. */
const selectsByShape = new LRUCache<string, Select>({ maxSize: 32 * MiB });
const TREE_BYTES_PER_TOKEN = 200;

const FIRST_WORDS = ['SELECT', 'EXPLAIN', 'SET', 'USE', 'SHOW', 'DESCRIBE'];
const EXPLAIN_MODES = new Set(
  'analyze verbose graph plan parsed analyzed logical optimized physical shape memo'.split(' '),
);

/** One statement, with `params` bound to its `?` marks in order. */
export function parseStatement(sql: string, params: readonly unknown[]): Statement {
  const source = lift(tokenize(sql), params);
  const cursor = new Cursor(source);
  const isExplain =
    cursor.sees('explain') || (/^desc(ribe)?$/.test(cursor.peek()?.key ?? '') && startsQuery(cursor, 1));
  if (isExplain) cursor.at++;
  if (startsQuery(cursor, 0)) {
    return { kind: isExplain ? 'explain' : 'query', query: readQuery(cursor), hints: readHints(source) };
  }
  const word = cursor.peek()?.key ?? '';
  if (REFUSED_STATEMENTS.has(word) || (isExplain && EXPLAIN_MODES.has(word))) {
    throw cursor.unsupported(`${isExplain ? 'EXPLAIN ' : ''}${word.toUpperCase()}`);
  }
  if (isExplain) throw cursor.expected('SELECT');
  const read = LAKE_STATEMENTS.get(word);
  if (!read)
    throw syntaxError(source, 0, suggestion(word, FIRST_WORDS, `Begin with one of ${FIRST_WORDS.join(', ')}.`));
  cursor.at++;
  const statement = read(cursor);
  cursor.expectEnd();
  return statement;
}

function startsQuery(cursor: Cursor, ahead: number): boolean {
  const key = cursor.peek(ahead)?.key;
  return key === 'select' || key === 'with' || (key === '(' && cursor.peek(ahead + 1)?.key === 'select');
}

function readQuery({ source, at }: Cursor): Query {
  const shape = shapeOf(source);
  let select = selectsByShape.get(shape);
  if (!select) {
    select = parseSelect(source, at);
    selectsByShape.set(shape, select, { size: source.sql.length + source.tokens.length * TREE_BYTES_PER_TOKEN });
  }
  return { select, source };
}
