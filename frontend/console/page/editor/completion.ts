import type { Completion, CompletionSource } from '@codemirror/autocomplete';
import { qualify } from '../../../catalogs/names.ts';
import { KEYWORDS, TYPES } from '../../../sql/keywords.ts';
import { quotedName } from '../../../sql/quoting.ts';
import type { Lexeme } from '../../../sql/scanner.ts';
import type { Vocabulary, Word } from '../../vocabulary.ts';
import { catalogs, columns, databases, tables } from '../data/catalog.ts';
import type { TableName } from '../data/names.ts';
import { BEFORE_TABLE, lexemesOf, tablesMentioned } from '../data/statement.ts';
import { scriptStatements } from './statements.ts';

const WORD = /[\p{L}\p{N}_$]*/u;
const WHOLE_WORD = new RegExp(`^${WORD.source}$`, 'u');

let vocabulary: Promise<Vocabulary> | undefined;

/** Offers what fits at the cursor. Names are fetched as they are first needed. */
export function sqlCompletion(currentDatabase: () => string): CompletionSource {
  return async (context) => {
    const { from } = context.matchBefore(WORD)!;
    const start = context.state.field(scriptStatements).findLast((each) => each.start <= from)?.start ?? from;
    const lexemes = lexemesOf(
      context.state.sliceDoc(start, context.state.field(scriptStatements).find((each) => each.start > from)?.start),
    );
    const before = lexemes.filter(({ end }) => start + end <= from);
    const isAfterDot = before.at(-1)?.key === '.';
    if (!context.explicit && from === context.pos && !isAfterDot) return null;
    if (context.tokenBefore(['String', 'LineComment', 'BlockComment', 'Number', 'QuotedIdentifier'])) return null;
    const options = await (isAfterDot ? membersOf : wordsAfter)(before, lexemes, currentDatabase());
    return { from, options, validFor: WHOLE_WORD };
  };
}

async function wordsAfter(before: readonly Lexeme[], all: readonly Lexeme[], database: string): Promise<Completion[]> {
  const previous = before.at(-1)?.key;
  const current = qualify({}, database);
  if (BEFORE_TABLE.has(previous) || (before.length === 1 && /^(desc|use|switch)$/.test(previous!)))
    return gather(tableOptions(tables(current)), databaseOptions(current.catalog), catalogOptions());
  // Enter after a new alias must not turn it into a function.
  if (previous === 'as') return [];
  if (previous === 'call') return [{ label: 'sys' }];
  if (before[0]?.key === 'set') return gather(wordOptions('settings'));
  const mentioned = tablesMentioned(all, database).map(({ name }) => columnOptions(name));
  const options = await gather(...mentioned, wordOptions('functions'), [...KEYWORDS, ...TYPES].map(keywordOption));
  return [...new Map(options.map((option) => [option.label, option])).values()];
}

async function membersOf(before: readonly Lexeme[], all: readonly Lexeme[], database: string): Promise<Completion[]> {
  const name = before.at(-2)?.text ?? '';
  const outer = before.at(-3)?.key === '.' ? before.at(-4)?.text : undefined;
  const keyword = before.at(outer === undefined ? -3 : -5)?.key;
  if (keyword === 'call') return gather(wordOptions('procedures'));
  const mention =
    !BEFORE_TABLE.has(keyword) &&
    tablesMentioned(all, database).find(({ alias }) => alias.toLowerCase() === name.toLowerCase());
  if (mention) return gather(columnOptions(mention.name));
  const isCatalog = outer === undefined && (await catalogs()).includes(name);
  return gather(
    isCatalog ? databaseOptions(name) : tableOptions(tables(qualify({ catalog: outer, database: name }, database))),
  );
}

/** A name that is half written often names nothing, which is no error. */
async function gather(...lists: (Promise<Completion[]> | Completion[])[]): Promise<Completion[]> {
  return (await Promise.allSettled(lists)).flatMap((list) => (list.status === 'fulfilled' ? list.value : []));
}

/** As a person would write it: in backticks only if it needs them. */
export function typedName(name: string): string {
  const word = name.toLowerCase();
  return /^[a-z_]\w*$/.test(word) && !KEYWORDS.includes(word) && !TYPES.includes(word) ? name : quotedName(name);
}

function keywordOption(word: string): Completion {
  return { label: word.toUpperCase() };
}

function nameOption(label: string, detail: string, boost = 0): Completion {
  return { label, detail, boost, apply: typedName(label) };
}

async function catalogOptions(): Promise<Completion[]> {
  return (await catalogs()).map((name) => nameOption(name, 'catalog'));
}

async function databaseOptions(catalog: string): Promise<Completion[]> {
  return (await databases(catalog)).map((name) => nameOption(name, 'database', 1));
}

async function tableOptions(names: Promise<TableName[]>): Promise<Completion[]> {
  return (await names).map(({ table }) => nameOption(table, 'table', 2));
}

async function columnOptions(table: TableName): Promise<Completion[]> {
  return (await columns(table)).map(({ name, type }) => nameOption(name, type, 2));
}

async function wordOptions(kind: keyof Vocabulary): Promise<Completion[]> {
  vocabulary ??= fetch('console/vocabulary.json').then((response) => response.json());
  const option = ({ name, usage = '', summary }: Word): Completion => ({
    label: name,
    detail: /\(.*?\)/.exec(usage)?.[0],
    info: summary?.replaceAll('`', ''),
    boost: -1,
  });
  return (await vocabulary)[kind].map(option);
}
