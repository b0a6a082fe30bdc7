import type { SchemaChange } from '../../lake-writer/schema/definition.ts';
import type { Cursor } from './cursor.ts';
import { acceptProperties, readColumn, readColumnName, readOptionKey, readOptions } from './read-ddl.ts';
import { unsupportedObject } from './refusals.ts';
import type { Statement } from './syntax.ts';

const VERBS = new Set(['add', 'rename', 'drop', 'set', 'unset']);

export function readAlter(cursor: Cursor): Statement {
  if (!cursor.accept('table')) throw unsupportedObject(cursor, 'ALTER', 'TABLE');
  const table = cursor.tableName();
  return { kind: 'alterTable', table, changes: cursor.list(() => readChanges(cursor)).flat() };
}

function readChanges(cursor: Cursor): SchemaChange[] {
  const verb = cursor.peek()?.key ?? '';
  if (!VERBS.has(verb)) throw unsupportedObject(cursor, 'ALTER TABLE ..', 'ADD, RENAME, DROP, SET or UNSET');
  cursor.at++;
  const isOptions = verb === 'set' || verb === 'unset';
  const hasObject = isOptions
    ? acceptProperties(cursor) || cursor.sees('(')
    : cursor.accept('column') || cursor.accept('columns');
  if (!hasObject) {
    // A name and a type, with COLUMN left out, is a slip and not another feature.
    if (verb === 'add' && !/^(partitions?|if|index|constraint|primary|rollup)$/.test(cursor.peek()?.key ?? '')) {
      throw cursor.expected('COLUMN');
    }
    throw unsupportedObject(cursor, `ALTER TABLE .. ${verb.toUpperCase()}`, isOptions ? 'TBLPROPERTIES' : 'COLUMN');
  }
  switch (verb) {
    case 'add':
      return readColumnList(cursor, () => readAddition(cursor));
    case 'rename': {
      const name = readColumnName(cursor);
      cursor.accept('to');
      return [{ kind: 'renameColumn', name, to: readColumnName(cursor) }];
    }
    case 'drop': {
      const ifExists = cursor.accept('if', 'exists');
      return readColumnList(cursor, () => ({ kind: 'dropColumn', name: readColumnName(cursor), ifExists }));
    }
    case 'set':
      return [...readOptions(cursor, new Map())].map(([key, value]) => ({ kind: 'setOption', key, value }));
    default:
      // As in Paimon, removing an option that is not set does nothing, with or without these words.
      cursor.accept('if', 'exists');
      return cursor.listInParentheses(() => ({ kind: 'removeOption', key: readOptionKey(cursor) }));
  }
}

/** Without parentheses, the list ends at a comma that begins another change. */
function readColumnList(cursor: Cursor, readItem: () => SchemaChange): SchemaChange[] {
  if (cursor.sees('(')) return cursor.listInParentheses(readItem);
  const items = [readItem()];
  while (!VERBS.has(cursor.peek(1)?.key ?? '') && cursor.accept(',')) items.push(readItem());
  return items;
}

function readAddition(cursor: Cursor): SchemaChange {
  if (cursor.sees('if', 'not', 'exists')) throw cursor.unsupported('ADD COLUMN IF NOT EXISTS');
  const column = readColumn(cursor, () => {
    throw cursor.unsupported('adding a column to the primary key');
  });
  if (cursor.accept('first')) return { kind: 'addColumn', column, position: 'first' };
  return { kind: 'addColumn', column, ...(cursor.accept('after') && { position: { after: readColumnName(cursor) } }) };
}
