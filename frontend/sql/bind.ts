import { isDeepStrictEqual } from 'node:util';
import { DISTANCE_FUNCTIONS } from '../../core/distance.ts';
import { toCondition } from '../../core/expressions/coerce.ts';
import type { Expr } from '../../core/expressions/expr.ts';
import { isExact } from '../../core/expressions/numbers.ts';
import type { SortKey } from '../../core/operators/operator.ts';
import { formatValue } from '../../core/text/format.ts';
import type { Field } from '../../core/types.ts';
import type { Plan, TableInfo } from '../../optimizer/plan.ts';
import { bindExpression } from './bind-expression.ts';
import { type NamedExpr, Scope, sameName } from './scope.ts';
import type { Constant, Expression, Name, OrderItem, Query, SelectItem, TableName, TableReference } from './syntax.ts';
import { located, locatedError, type Source } from './tokens.ts';

export type BoundQuery = Readonly<{ plan: Extract<Plan, { kind: 'project' }>; columns: readonly Field[] }>;

/** The query's plan before any rewriting, and its result's columns, which the plan calls `$0`, `$1` and so on. */
export async function bindQuery(
  { select, source }: Query,
  resolveTable: (name: TableName) => Promise<TableInfo>,
): Promise<BoundQuery> {
  const table = select.from && (await resolveTable(versionedName(select.from, source)));
  const aliases = select.items.map((item) => item.alias).filter((alias) => alias !== null);
  const scope = new Scope(source, select.from, table, aliases);
  const results: NamedExpr[] = [];
  for (const item of select.items) for (const result of bindItem(item, scope)) results.push(result);

  let plan: Plan = table
    ? { kind: 'scan', table, columns: table.columns.map((field) => field.name), filter: null }
    : { kind: 'singleRow' };
  if (select.where) plan = { kind: 'filter', input: plan, condition: bindCondition(select.where, scope) };
  const limit = select.limit ? rowCount(select.limit, source) : Infinity;
  const offset = select.offset ? rowCount(select.offset, source) : 0;
  if (select.orderBy.length > 0) {
    const keys = select.orderBy.map((item) => bindSortKey(item, scope, results));
    plan = { kind: 'topK', input: plan, keys, limit, offset };
  } else if (select.limit) {
    plan = { kind: 'limit', input: plan, limit, offset };
  }
  return {
    plan: { kind: 'project', input: plan, outputs: results.map(({ expr }, at) => ({ id: `$${at}`, expr })) },
    columns: results.map(({ name, expr }) => ({ name, type: expr.type })),
  };
}

/** The constant's digits, if it is a whole number and not negative. */
function wholeNumber({ at }: Constant, source: Source): string | undefined {
  const { value, type } = source.tokens[at]!.constant!;
  if (!isExact(type) && !(type.kind === 'double' && Number.isInteger(value))) return undefined;
  const digits = type.kind === 'double' ? String(BigInt(value as number)) : formatValue(value, type);
  return /^\d+$/.test(digits) ? digits : undefined;
}

function versionedName({ name, version }: TableReference, source: Source): TableName {
  if (!version) return name;
  const { value } = source.tokens[version.at]!.constant!;
  if (typeof value === 'string') return { ...name, version: value };
  const snapshotId = wholeNumber(version, source);
  if (snapshotId !== undefined) return { ...name, version: BigInt(snapshotId) };
  throw locatedError(source, version.at, 'INVALID_ARGUMENT', "This is no version. Write a snapshot id or a 'tag'.");
}

/** More rows than any table has, and small enough that a limit plus an offset is exact. */
const MOST_ROWS = 2 ** 52 - 1;

function rowCount(count: Constant, source: Source): number {
  const digits = wholeNumber(count, source);
  if (digits !== undefined) return Math.min(Number(digits), MOST_ROWS);
  throw locatedError(
    source,
    count.at,
    'INVALID_ARGUMENT',
    'LIMIT and OFFSET count rows. Use a whole number, 0 or more.',
  );
}

function bindItem({ expression, alias, first, last }: SelectItem, scope: Scope): NamedExpr[] {
  if (expression.kind === 'star') return scope.expand(expression);
  const expr = bindExpression(expression, scope);
  if (alias !== null) return [{ name: alias, expr }];
  if (expression.kind === 'name' && expr.kind === 'column') return [{ name: expr.id, expr }];
  const { sql, tokens } = scope.source;
  return [{ name: sql.slice(tokens[first]!.start, tokens[last]!.end), expr }];
}

export function bindCondition(node: Expression, scope: Scope): Expr {
  try {
    return toCondition(bindExpression(node, scope), 'WHERE');
  } catch (error) {
    throw located(error, scope.source, node.at);
  }
}

function bindSortKey(
  { expression, descending, nullsFirst }: OrderItem,
  scope: Scope,
  results: readonly NamedExpr[],
): SortKey {
  const expr = bindSortExpression(expression, scope, results);
  const isDistance = hasDistance(expr);
  return { expr, descending, nullsFirst: nullsFirst ?? !(isDistance || descending), nanWithNulls: isDistance };
}

/** A bare name means a result column before a table's column. Inside an expression it is the other way round. */
function bindSortExpression(node: Expression, scope: Scope, results: readonly NamedExpr[]): Expr {
  const { source } = scope;
  const token = source.tokens[node.at]!;
  if (node.kind === 'constant' && token.kind === 'number' && /^\d+$/.test(token.text)) {
    const result = results[Number(token.constant!.value) - 1];
    if (result) return result.expr;
    const message = `ORDER BY ${token.constant!.value} names no result column. Use 1 to ${results.length}.`;
    throw locatedError(source, node.at, 'UNKNOWN_COLUMN', message);
  }
  if (node.kind === 'name') return findResult(node, results, source) ?? scope.resolve(node);
  const resolve = (name: Name): Expr => scope.find(name) ?? findResult(name, results, source) ?? scope.resolve(name);
  return bindExpression(node, { source, resolve });
}

function findResult({ parts, at }: Name, results: readonly NamedExpr[], source: Source): Expr | undefined {
  if (parts.length > 1) return undefined;
  const exact = results.filter(({ name }) => name === parts[0]);
  const [first, ...others] = exact.length > 0 ? exact : results.filter(({ name }) => sameName(name, parts[0]!));
  if (others.every(({ expr }) => isDeepStrictEqual(expr, first!.expr))) return first?.expr;
  const message = `Several result columns are called ${parts[0]}. Give them different aliases.`;
  throw locatedError(source, at, 'INVALID_ARGUMENT', message);
}

function hasDistance(expr: Expr): boolean {
  return expr.kind === 'call' && (DISTANCE_FUNCTIONS.has(expr.name) || expr.args.some(hasDistance));
}
