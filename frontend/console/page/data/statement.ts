import type { SourcePosition } from '../../../../core/errors.ts';
import { type Lexeme, Scanner } from '../../../sql/scanner.ts';
import { isName } from '../../../sql/tokens.ts';
import { type TableName, tableNamed } from './names.ts';

// What the console can tell of a statement from its words alone, even while it is half written.

export type TableMention = Readonly<{ name: TableName; alias: string; isPastVersion: boolean }>;

export const BEFORE_TABLE: ReadonlySet<string | undefined> = new Set([
  'from',
  'join',
  'into',
  'update',
  'table',
  'describe',
]);

/** These are not reserved, but after a table they are no alias. */
const AFTER_TABLE: ReadonlySet<string> = new Set('cross for full inner left right set using values'.split(' '));

export function lexemesOf(sql: string): Lexeme[] {
  const scanner = new Scanner(sql);
  const lexemes: Lexeme[] = [];
  for (let next = scanner.next(); next; next = scanner.next()) lexemes.push(next);
  return lexemes;
}

export function firstWord(sql: string): string {
  return new Scanner(sql).next()?.key ?? '';
}

export function isQuery(sql: string): boolean {
  return ['select', 'with', 'values', '('].includes(firstWord(sql));
}

/** Whether running it a second time changes nothing. */
export function isRepeatable(sql: string): boolean {
  return isQuery(sql) || ['show', 'desc', 'describe', 'explain'].includes(firstWord(sql));
}

export function tablesMentioned(lexemes: readonly Lexeme[], currentDatabase: string): TableMention[] {
  const mentionsFrom = (start: number, keyword: string): TableMention[] => {
    let at = start;
    if (!isName(lexemes[at])) return [];
    const parts = [lexemes[at++]!.text];
    for (; lexemes[at]?.key === '.' && lexemes[at + 1]; at += 2) parts.push(lexemes[at + 1]!.text);
    if (lexemes[at]?.key === '(' && keyword !== 'into') return searchedTable(lexemes.slice(start), currentDatabase);
    const isPastVersion = ['for', '@'].includes(lexemes[at]?.key ?? '');
    if (lexemes[at]?.key === 'as') at++;
    const name = tableNamed(parts, currentDatabase);
    const alias = isName(lexemes[at]) && !AFTER_TABLE.has(lexemes[at]!.key) ? lexemes[at++]!.text : name.table;
    return [{ name, alias, isPastVersion }, ...(lexemes[at]?.key === ',' ? mentionsFrom(at + 1, keyword) : [])];
  };
  return lexemes.flatMap(({ key }, at) => (BEFORE_TABLE.has(key) ? mentionsFrom(at + 1, key) : []));
}

/** The table that a call of `vector_search` or `hybrid_search`, at the start of `call`, names in a string. */
function searchedTable(call: readonly Lexeme[], currentDatabase: string): TableMention[] {
  const argument = (key: string): Lexeme | undefined =>
    call.find((_, at) => call[at - 2]?.text === key && call[at - 1]!.key === '=');
  const written = { hybrid_search: call[2], vector_search: argument('table') }[call[0]!.key];
  const parts = lexemesOf(written?.text ?? '').flatMap(({ key, text }) => (key === '.' ? [] : [text]));
  const isPastVersion = Boolean(argument('version') ?? argument('tag'));
  return parts.length === 0 ? [] : [{ name: tableNamed(parts, currentDatabase), alias: '', isPastVersion }];
}

/** The names, in lower case, that stand after an expression as its alias. */
export function aliasesOf(lexemes: readonly Lexeme[]): Set<string> {
  const endsExpression = (lexeme?: Lexeme): boolean =>
    lexeme !== undefined &&
    (isName(lexeme) || ['as', 'end', ')', ']', ''].includes(lexeme.key)) &&
    lexeme.kind !== 'hint';
  const aliases = lexemes.filter(
    (lexeme, at) =>
      isName(lexeme) && endsExpression(lexemes[at - 1]) && [',', 'from'].includes(lexemes[at + 1]?.key ?? ''),
  );
  return new Set(aliases.map(({ text }) => text.toLowerCase()));
}

/** The server counts a column in code points, and the editor in UTF-16 units. */
export function offsetOf(sql: string, { line, column }: SourcePosition): number {
  const lines = sql.split('\n').slice(0, line);
  lines.push([...lines.pop()!].slice(0, column - 1).join(''));
  return lines.join('\n').length;
}
