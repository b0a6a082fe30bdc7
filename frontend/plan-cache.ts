import { LRUCache } from 'lru-cache';
import { DISTANCE_FUNCTIONS } from '../core/distance.ts';
import { CLOCK } from '../core/expressions/functions/clock.ts';
import { isNumberList } from '../core/text/parse.ts';
import { whyUnrankable } from '../optimizer/distance-calls.ts';
import { nodesOf, readsTable, type Search, type TableInfo } from '../optimizer/plan.ts';
import type { Context } from './context.ts';
import type { ResultPlan } from './query.ts';
import type { TableName } from './sql/syntax.ts';
import type { Source, Token } from './sql/tokens.ts';

/** A search's text, constants and settings without its query vector, and that vector. */
export type SearchShape = Readonly<{ key: string; vector: Float32Array }>;

type Template = Readonly<{ backends: Context['backends']; search: Search; fill: Filler<ResultPlan> }>;
type Filler<T> = (vector: Float32Array) => T;

const CLOCK_NAMES = new Set(['unix_timestamp', ...CLOCK.flatMap(({ name, aliases = [] }) => [name, ...aliases])]);
const MOST_SHAPES = 1000;
const MOST_TOKENS = 500;
const LONGEST_KEY = 8192;

/**
 * Optimized plans of searches that differ only in their query vector. A plan serves one state of its table, which every
 * statement still looks up, so it is never stale.
 */
export class PlanCache {
  readonly #shapes = new LRUCache<string, Readonly<{ table: TableName; plans: WeakMap<TableInfo, Template> }>>({
    max: MOST_SHAPES,
  });

  async find(
    { key, vector }: SearchShape,
    { backends }: Context,
    resolve: (name: TableName) => Promise<TableInfo>,
  ): Promise<ResultPlan | null> {
    const known = this.#shapes.get(key);
    const template = known?.plans.get(await resolve(known.table));
    if (template?.backends !== backends) return null;
    const { query, measure } = template.search;
    return vector.length === query!.length && whyUnrankable(vector, measure) === null ? template.fill(vector) : null;
  }

  keep({ key }: SearchShape, { backends }: Context, table: TableName, optimized: ResultPlan): void {
    const [read, ...others] = nodesOf(optimized.plan).filter(readsTable);
    if (read?.kind !== 'vectorSearch' || others.length > 0) return;
    const { search } = read;
    // An odd vector gets a plan of its own, and a column without an alias may be named after the vector's text.
    if (!search.query || whyUnrankable(search.query, search.measure) !== null) return;
    if (optimized.columns.some(({ name }) => name.includes('['))) return;
    const met = new Set<Float32Array>();
    const fill = fillerOf(optimized, met)!;
    if (met.size > 1) return;
    const known = this.#shapes.get(key) ?? { table, plans: new WeakMap() };
    known.plans.set(read.table, { backends, search, fill });
    this.#shapes.set(key, known);
  }
}

/** Null unless the plan can depend on the vector only as a column's distance from it, and not on the time. */
export function searchShapeOf({ sql, tokens }: Source, sessionKey: string): SearchShape | null {
  if (tokens.length > MOST_TOKENS) return null;
  let [found, key, distances]: [Token | null, string, number] = [null, sessionKey, 0];
  for (let at = 1; at < tokens.length; at++) {
    const token = tokens[at]!;
    if (token.key === 'select' || token.key === 'values' || CLOCK_NAMES.has(token.key)) return null;
    if (DISTANCE_FUNCTIONS.has(token.key)) distances++;
    if (token.constant && tokens[at + 1]?.key === ')' && followsColumnInDistance(tokens, at)) found = token;
    else
      for (const { type, value } of token.list ?? (token.constant ? [token.constant] : [])) {
        if (typeof value === 'object' && value !== null) return null;
        key += `\0${type.kind}${String(value).length}:${value}`;
      }
  }
  const value = found?.constant?.value;
  if (distances !== 1 || !(value instanceof Float32Array || isNumberList(value))) return null;
  key += `\0${sql.slice(0, found!.start)}\0${sql.slice(found!.end)}`;
  return key.length > LONGEST_KEY
    ? null
    : { key, vector: value instanceof Float32Array ? value : new Float32Array(value) };
}

function followsColumnInDistance(tokens: readonly Token[], at: number): boolean {
  let name = at - 2;
  while (tokens[name - 1]?.key === '.') name -= 2;
  const opens = tokens[name - 1]?.key === '(' && DISTANCE_FUNCTIONS.has(tokens[name - 2]?.key ?? '');
  return opens && tokens[at - 1]!.key === ',' && !tokens[name]!.constant;
}

/** Copies only the objects on the way to a vector. Null if there is none. Each vector is added to `met`. */
function fillerOf<T>(value: T, met: Set<Float32Array>): Filler<T> | null {
  if (value instanceof Float32Array && met.add(value)) return (given) => given as T;
  if (typeof value !== 'object' || value === null) return null;
  const parts = Object.entries(value).flatMap(([name, part]) => {
    const fill = fillerOf(part, met);
    return fill ? [[name, fill] as const] : [];
  });
  if (parts.length === 0) return null;
  return (given) => {
    const copy = (Array.isArray(value) ? value.slice() : Object.assign({}, value)) as Record<string, unknown>;
    for (const [name, fill] of parts) copy[name] = fill(given);
    return copy as T;
  };
}
