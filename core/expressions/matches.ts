import { valueAt, valuesOf } from '../columns/values.ts';
import { MATCH_OPERATORS, type MatchOperator, type TextQuery, textQuery } from '../text/text-query.ts';
import { evaluate } from './evaluate.ts';
import { type Call, type ColumnRef, columnsUsedBy, conjunction, conjuncts, type Expr, sameExpr } from './expr.ts';

// What postings can answer of a query.

/** `column MATCH constant` */
export type ColumnMatch = Omit<Call, 'name' | 'args'> &
  Readonly<{ name: MatchOperator; args: readonly [ColumnRef, Expr] }>;

/** How rows are scored: by BM25 for the words of some matches, or by a sparse column's product with a constant. */
export type Scoring =
  | Readonly<{ kind: 'bm25'; matches: readonly ColumnMatch[] }>
  | Readonly<{ kind: 'sparse'; column: string; query: Expr }>;

/** For one text column: the live rows, their words in all, and then how many of the rows have each word of a query. */
export type WordCounts = readonly number[];

export type ColumnWords = Readonly<{ column: string; words: readonly string[] }>;

export function isMatchOperator(name: string): name is MatchOperator {
  return (MATCH_OPERATORS as readonly string[]).includes(name);
}

export function isColumnMatch(expr: Expr): expr is ColumnMatch {
  if (expr.kind !== 'call' || !isMatchOperator(expr.name)) return false;
  return expr.args[0]!.kind === 'column' && columnsUsedBy([expr.args[1]!]).size === 0;
}

/** Null if the text is NULL. */
export function queryOf({ name, args: [, text] }: ColumnMatch): TextQuery | null {
  const value = text.kind === 'literal' ? text.value : valueAt(evaluate(text, { rowCount: 1, columns: new Map() }), 0);
  return value === null ? null : textQuery(name, value as string);
}

function isMadeOfMatches(expr: Expr): boolean {
  const isLogic = expr.kind === 'call' && (expr.name === 'and' || expr.name === 'or' || expr.name === 'not');
  return isLogic ? expr.args.every(isMadeOfMatches) : isColumnMatch(expr);
}

/** The terms of a filter that postings decide alone, and its other terms. */
export function splitMatches(filter: Expr | null): Readonly<{ matches: Expr | null; rest: Expr | null }> {
  const terms = filter ? conjuncts(filter) : [];
  if (!terms.some(isMadeOfMatches)) return { matches: null, rest: filter };
  return {
    matches: conjunction(terms.filter(isMadeOfMatches)),
    rest: conjunction(terms.filter((term) => !isMadeOfMatches(term))),
  };
}

/** Whether a condition passes just the rows that have any word of the matches. */
export function isAnyOf(condition: Expr, matches: readonly ColumnMatch[]): boolean {
  const choices = condition.kind === 'call' && condition.name === 'or' ? condition.args : [condition];
  const isChoice = (match: ColumnMatch, at: number): boolean =>
    match.name === 'match_any' && sameExpr(match, choices[at]!);
  return choices.length === matches.length && matches.every(isChoice);
}

/** The distinct words that the matches seek in each column. */
export function wordsByColumn(matches: readonly ColumnMatch[]): ColumnWords[] {
  const found = new Map<string, string[]>();
  for (const match of matches) {
    const query = queryOf(match);
    const { id } = match.args[0];
    if (query) found.set(id, (found.get(id) ?? []).concat(valuesOf(query.words) as string[]));
  }
  return Array.from(found, ([column, words]) => ({ column, words: [...new Set(words)] }));
}
