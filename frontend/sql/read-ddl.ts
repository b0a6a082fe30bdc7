import { formatValue } from '../../core/text/format.ts';
import { notNull } from '../../lake-reader/formats/schema.ts';
import type { ColumnDefinition } from '../../lake-writer/schema/definition.ts';
import type { Cursor } from './cursor.ts';
import { readType } from './read-type.ts';
import { REFUSED_IN_COLUMN, refuseListed, unsupportedObject } from './refusals.ts';
import type { Statement } from './syntax.ts';
import { syntaxError } from './tokens.ts';

// The short DDL statements, and the parts that CREATE and ALTER share.

export function acceptDatabase(cursor: Cursor): boolean {
  return cursor.accept('database') || cursor.accept('schema') || cursor.accept('namespace');
}

export function acceptProperties(cursor: Cursor): boolean {
  return cursor.accept('tblproperties') || cursor.accept('properties');
}

export function readCreateCatalog(cursor: Cursor): Statement {
  const ifNotExists = cursor.accept('if', 'not', 'exists');
  const catalog = cursor.name('a catalog name');
  const comment = cursor.comment();
  cursor.expect('properties');
  const properties = Object.fromEntries(readOptions(cursor, new Map()));
  return { kind: 'createCatalog', catalog, ifNotExists, ...comment, properties };
}

export function readDrop(cursor: Cursor): Statement {
  if (cursor.accept('catalog'))
    return { kind: 'dropCatalog', ifExists: cursor.accept('if', 'exists'), catalog: cursor.name('a catalog name') };
  const isDatabase = acceptDatabase(cursor);
  if (!isDatabase && !cursor.accept('table')) throw unsupportedObject(cursor, 'DROP', 'TABLE or DATABASE');
  const ifExists = cursor.accept('if', 'exists');
  if (isDatabase) {
    const name = cursor.databaseName();
    return { kind: 'dropDatabase', ...name, ifExists, cascade: !cursor.accept('restrict') && cursor.accept('cascade') };
  }
  const table = cursor.tableName();
  if (cursor.sees(',')) throw cursor.unsupported('dropping several tables in one statement');
  // Both words ask to bypass a recycle bin, and there is none.
  if (!cursor.accept('purge')) cursor.accept('force');
  return { kind: 'dropTable', table, ifExists };
}

export function readShowProperties(cursor: Cursor): Statement {
  const table = cursor.tableName();
  if (!cursor.accept('(')) return { kind: 'showProperties', table, key: null };
  const key = readOptionKey(cursor);
  cursor.expect(')');
  return { kind: 'showProperties', table, key };
}

export function readOptionKey(cursor: Cursor): string {
  const what = "an option's name in quotes";
  return cursor.peek()?.constant ? cursor.string(what) : cursor.dottedName(what).join('.');
}

/** Adds `('key' = 'value', ..)` to `options`. */
export function readOptions(cursor: Cursor, options: Map<string, string>): Map<string, string> {
  cursor.listInParentheses(() => {
    const { source, at } = cursor;
    const key = readOptionKey(cursor);
    if (options.has(key)) throw syntaxError(source, at, `'${key}' is set twice. Keep one.`);
    cursor.accept('=');
    const what = 'a value in quotes';
    if (typeof cursor.peek()?.constant?.value === 'object') throw cursor.expected(what);
    const { value, type } = cursor.constant(what);
    options.set(key, typeof value === 'boolean' ? String(value) : formatValue(value, type));
  });
  return options;
}

/** Reads PRIMARY KEY's optional ending. Paimon's keys are called not enforced, since a repeated key is an update. */
export function skipNotEnforced(cursor: Cursor): void {
  cursor.accept('not', 'enforced');
}

/** `onPrimaryKey` is called with the cursor at an inline PRIMARY KEY. */
export function readColumn(cursor: Cursor, onPrimaryKey: (name: string) => void): ColumnDefinition {
  const name = readColumnName(cursor);
  let column: ColumnDefinition = { name, type: readType(cursor) };
  for (;;) {
    refuseListed(cursor, REFUSED_IN_COLUMN);
    if (cursor.accept('not', 'null')) column = { ...column, type: notNull(column.type) };
    else if (cursor.sees('comment') && column.comment === undefined) column = { ...column, ...cursor.comment() };
    else if (cursor.sees('primary', 'key')) {
      onPrimaryKey(name);
      cursor.expect('primary', 'key');
      skipNotEnforced(cursor);
    } else if (!cursor.accept('null')) return column;
  }
}

export function readColumnName(cursor: Cursor): string {
  const name = cursor.name(
    cursor.peek()?.kind === 'word' ? 'a column name; this word needs backticks' : 'a column name',
  );
  if (cursor.sees('.')) throw cursor.unsupported('naming a field inside a ROW here');
  return name;
}
