import { GrebeError } from '../../core/errors.ts';
import type { Literal } from '../../core/expressions/expr.ts';
import type { Cursor } from './cursor.ts';
import type { Statement, TableName } from './syntax.ts';
import { locatedError, syntaxError } from './tokens.ts';

export function readCall(cursor: Cursor): Statement {
  const { source, at } = cursor;
  const [procedure, namespace = 'sys', catalog] = cursor.dottedName('a procedure', 3).reverse();
  if (namespace.toLowerCase() !== 'sys') {
    throw locatedError(source, at, 'UNKNOWN_FUNCTION', `${namespace} has no procedures. Write sys.${procedure}.`);
  }
  const positional: Literal[] = [];
  const named = new Map<string, Literal>();
  const readValue = (): Literal => cursor.constant('a string, a number, TRUE, FALSE, NULL or ?');
  if (!cursor.accept('(', ')')) {
    cursor.listInParentheses(() => {
      if (cursor.peek(1)?.key !== '=>') {
        if (named.size > 0) throw cursor.expected('name => value, since an earlier argument has a name');
        positional.push(readValue());
        return;
      }
      // Any word will do: one of Paimon's arguments is called `where`.
      const { kind, text } = cursor.peek()!;
      const name = text.toLowerCase();
      if (kind !== 'word' && kind !== 'quoted') throw cursor.expected("an argument's name, without quotes");
      if (named.has(name)) throw syntaxError(source, cursor.at, `${name} is given twice. Keep one.`);
      cursor.at += 2;
      named.set(name, readValue());
    });
  }
  return { kind: 'call', ...(catalog && { catalog }), procedure: procedure!.toLowerCase(), positional, named };
}

const NAME_PART = '(`(?:[^`]|``)+`|[^.`]+)';
const TABLE_NAME = new RegExp(`^(?:(?:${NAME_PART}\\.)?${NAME_PART}\\.)?${NAME_PART}$`);

/** A table named in a procedure's argument. As in Paimon, only a name with a dot in it needs backticks there. */
export function parseTableName(text: string): TableName {
  const parts = TABLE_NAME.exec(text.trim())?.slice(1);
  if (!parts) throw new GrebeError('INVALID_ARGUMENT', `'${text}' is not a table's name. Write 'database.table'.`);
  const [catalog, database, table] = parts.map((part) =>
    part?.startsWith('`') ? part.slice(1, -1).replaceAll('``', '`') : part,
  );
  return { ...(catalog && { catalog }), ...(database && { database }), table: table! };
}
