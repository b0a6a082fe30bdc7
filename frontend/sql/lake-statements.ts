import { formatValue } from '../../core/text/format.ts';
import { Cursor } from './cursor.ts';
import { type Lifted, lift } from './lift.ts';
import { readAlter } from './read-alter.ts';
import { readCall } from './read-call.ts';
import { readDrop, readShowProperties } from './read-ddl.ts';
import { unsupportedObject } from './refusals.ts';
import type { Hints, SettingValue, ShowStatement, Statement } from './syntax.ts';
import { tokenize } from './tokens.ts';

// Statements with no expressions in them, read straight from the tokens.

/** Each reader starts after the statement's first word. */
export const LAKE_STATEMENTS: ReadonlyMap<string, (cursor: Cursor) => Statement> = new Map([
  ['set', readSet],
  ['unset', readUnset],
  ['use', (cursor) => ({ kind: 'use', ...cursor.databaseName() })],
  ['switch', (cursor) => ({ kind: 'use', catalog: cursor.name('a catalog name') })],
  ['show', readShow],
  ['drop', readDrop],
  ['alter', readAlter],
  ['call', readCall],
  ['kill', readKill],
  ['desc', readDescribe],
  ['describe', readDescribe],
]);

function readSet(cursor: Cursor): Statement {
  if (cursor.sees('names') && !cursor.sees('names', '=')) throw cursor.unsupported('SET NAMES');
  const assignments = cursor.list(() => {
    const name = readSettingName(cursor);
    cursor.expect('=');
    return [name, cursor.accept('default') ? null : readSettingValue(cursor)];
  });
  return { kind: 'set', assignments: Object.fromEntries(assignments) };
}

function readUnset(cursor: Cursor): Statement {
  skipScope(cursor);
  cursor.expect('variable');
  if (cursor.sees('all')) throw cursor.unsupported('UNSET VARIABLE ALL');
  return { kind: 'set', assignments: Object.fromEntries(cursor.list(() => [readSettingName(cursor), null])) };
}

function skipScope(cursor: Cursor): void {
  if (cursor.sees('global')) throw cursor.unsupported('GLOBAL settings');
  if (cursor.accept('session') || cursor.accept('local')) cursor.accept('.');
}

export function readSettingName(cursor: Cursor): string {
  if (cursor.sees('@')) throw cursor.unsupported('user variables');
  cursor.accept('@@');
  skipScope(cursor);
  return cursor.name('the name of a setting').toLowerCase();
}

function readSettingValue(cursor: Cursor): SettingValue {
  if (cursor.accept('on')) return true;
  if (cursor.accept('off')) return false;
  const constant = cursor.peek()?.constant;
  if (!constant) {
    // A bare word may have hyphens, as `three-phase` does.
    const words = [cursor.name('a value')];
    while (cursor.accept('-')) words.push(cursor.name('a value'));
    return words.join('-');
  }
  const { value, type } = constant;
  if (value === null || typeof value === 'object') throw cursor.expected('a number, a string, TRUE or FALSE');
  cursor.at++;
  return typeof value === 'bigint' ? Number(formatValue(value, type)) : value;
}

function readKill(cursor: Cursor): Statement {
  if (!cursor.accept('query')) cursor.accept('connection');
  const id = cursor.peek()?.constant?.value;
  if (!['number', 'bigint', 'string'].includes(typeof id))
    throw cursor.expected('an Id or a QueryId from SHOW PROCESSLIST');
  cursor.at++;
  return { kind: 'kill', id: String(id) };
}

function readShow(cursor: Cursor): Statement {
  if (cursor.accept('backends')) return { kind: 'showBackends' };
  if (cursor.accept('processlist')) return { kind: 'showProcesses', full: false };
  if (cursor.accept('full', 'processlist')) return { kind: 'showProcesses', full: true };
  if (cursor.accept('create', 'table')) return { kind: 'showCreateTable', table: cursor.tableName() };
  if (cursor.accept('tblproperties')) return readShowProperties(cursor);
  if (cursor.accept('create', 'catalog')) return { kind: 'showCreateCatalog', catalog: cursor.name('a catalog name') };
  const statement = readShown(cursor);
  if (cursor.sees('where')) throw cursor.unsupported('WHERE after SHOW; use LIKE or query information_schema');
  return cursor.accept('like') ? { ...statement, like: cursor.string('a pattern in quotes') } : statement;
}

function readShown(cursor: Cursor): ShowStatement {
  const hasScope = (): boolean => cursor.accept('from') || cursor.accept('in');
  if (cursor.accept('catalogs')) return { kind: 'showCatalogs' };
  if (cursor.accept('variables') || cursor.accept('session', 'variables')) return { kind: 'showVariables' };
  if (cursor.accept('databases') || cursor.accept('schemas'))
    return { kind: 'showDatabases', ...(hasScope() && { catalog: cursor.name('a catalog name') }) };
  if (cursor.accept('tables')) return { kind: 'showTables', ...(hasScope() && cursor.databaseName()) };
  const kind = cursor.accept('columns') ? 'describe' : cursor.accept('partitions') && 'showPartitions';
  if (kind) {
    hasScope();
    return { kind, table: { ...cursor.tableName(), ...(hasScope() && cursor.databaseName()) } };
  }
  if (cursor.peek()?.kind === 'word')
    throw unsupportedObject(cursor, cursor.accept('create') ? 'SHOW CREATE' : 'SHOW', 'TABLE');
  throw cursor.expected('CATALOGS, DATABASES, TABLES, COLUMNS, PARTITIONS, VARIABLES, CREATE or TBLPROPERTIES');
}

function readDescribe(cursor: Cursor): Statement {
  return { kind: 'describe', table: cursor.tableName() };
}

const HINT_OPENER = '/*+';
const HINT_CLOSER = '*/';

export function readHints({ sql, hints }: Lifted): Hints {
  const settings: [string, SettingValue][] = [];
  for (const { start, end } of hints) {
    const cursor = new Cursor(lift(tokenize(sql.slice(0, end - HINT_CLOSER.length), start + HINT_OPENER.length), []));
    while (cursor.peek()) {
      if (!cursor.accept('set_var')) throw cursor.unsupported(`the hint ${cursor.peek()!.text}, only SET_VAR`);
      cursor.expect('(');
      cursor.list(() => {
        const name = readSettingName(cursor);
        cursor.expect('=');
        settings.push([name, readSettingValue(cursor)]);
      });
      cursor.expect(')');
      cursor.accept(',');
    }
  }
  return Object.fromEntries(settings);
}
