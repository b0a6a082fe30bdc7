import { LIMITS } from '../../core/limits.ts';
import { parseExpression, parseSelect } from './adapter.ts';
import type { Cursor } from './cursor.ts';
import { type NestedReader, startsSubquery, startsValues } from './lower.ts';
import { REFUSED_AFTER_OPERAND, refuseListed } from './refusals.ts';
import { sameName } from './scope.ts';
import type { CommonTable, Expression, Join, JoinType, Relation, Select, Subquery, TokenIndex } from './syntax.ts';
import { isName, locatedError, syntaxError, unsupported } from './tokens.ts';

const JOINS: readonly (readonly [keys: readonly string[], type: JoinType])[] = [
  [['join'], 'inner'],
  [['inner', 'join'], 'inner'],
  [['cross', 'join'], 'inner'],
  ...(['left', 'right', 'full'] as const).flatMap((type) => [
    [[type, 'join'], type] as const,
    [[type, 'outer', 'join'], type] as const,
  ]),
];

/** Not reserved, but never an alias without AS. */
const FOLLOWS_TABLE = new Set(['inner', 'cross', 'left', 'right', 'full', 'outer', 'using', 'lateral']);

const NO_CONDITION = { on: null, using: [], subqueries: [] } as const;

/** Reads what nests in a query: WITH, FROM and subqueries. The other clauses go to the parser, one SELECT at a time. */
export class SelectReader implements NestedReader {
  readonly #cursor: Cursor;
  #depth = 0;

  constructor(cursor: Cursor) {
    this.#cursor = cursor;
  }

  select(): Select {
    const cursor = this.#cursor;
    const commonTables = cursor.accept('with') ? this.#commonTables() : [];
    const select = this.#body();
    refuseListed(cursor, REFUSED_AFTER_OPERAND);
    if (cursor.sees('order', 'by') || cursor.sees('limit')) {
      throw cursor.unsupported('ORDER BY and LIMIT here; write SELECT * FROM (..) before them');
    }
    return commonTables.length === 0 ? select : { ...select, commonTables: [...commonTables, ...select.commonTables] };
  }

  subquery(): Select {
    return this.#inParentheses(() => this.select());
  }

  /** A comma binds more loosely than JOIN, except that LATERAL after it sees every table before. */
  from(): Relation {
    const cursor = this.#cursor;
    let left = this.#joins(this.#table());
    while (cursor.accept(',')) {
      const { at } = cursor;
      const lateral = this.#acceptLateral();
      const right = lateral ? this.#table() : this.#joins(this.#table());
      left = this.#joins({ kind: 'join', at, type: 'inner', lateral, left, right, ...NO_CONDITION });
    }
    return left;
  }

  #inParentheses<T>(read: () => T): T {
    const cursor = this.#cursor;
    if (++this.#depth > LIMITS.queryDepth) {
      const message = `Queries and joins nest more than ${LIMITS.queryDepth} deep. Flatten the statement.`;
      throw locatedError(cursor.source, cursor.at, 'LIMIT_EXCEEDED', message);
    }
    cursor.expect('(');
    const result = read();
    cursor.expect(')');
    this.#depth--;
    return result;
  }

  #body(): Select {
    const cursor = this.#cursor;
    if (cursor.sees('select')) return parseSelect(cursor, this);
    if (cursor.sees('(')) return this.subquery();
    if (startsValues(cursor)) return this.#values();
    if (['insert', 'update', 'delete'].some((word) => cursor.sees(word))) {
      throw cursor.unsupported('WITH before a change; put it before the SELECT');
    }
    throw cursor.expected('SELECT');
  }

  #commonTables(): CommonTable[] {
    const cursor = this.#cursor;
    if (cursor.sees('recursive') && isName(cursor.peek(1))) throw cursor.unsupported('WITH RECURSIVE');
    const names = new Set<string>();
    return cursor.list(() => {
      const { at } = cursor;
      const name = cursor.name('a name for the query');
      if (names.has(name.toLowerCase()))
        throw syntaxError(cursor.source, at, `WITH defines ${name} twice. Rename one.`);
      names.add(name.toLowerCase());
      const columnNames = this.#columnNames();
      cursor.expect('as');
      return { at, name, columnNames, select: this.subquery() };
    });
  }

  #columnNames(): string[] | null {
    const cursor = this.#cursor;
    return cursor.sees('(') ? cursor.listInParentheses(() => cursor.name('a column name')) : null;
  }

  #values(): Select {
    const cursor = this.#cursor;
    const at = cursor.at++;
    const subqueries: Subquery[] = [];
    const rows = cursor.list(() => {
      cursor.accept('row');
      return { at: cursor.at, values: cursor.listInParentheses(() => this.#expression(subqueries)) };
    });
    return {
      items: [{ expression: { kind: 'star', at, qualifier: [], except: [] }, alias: null, first: at, last: at }],
      from: { kind: 'values', at, rows, subqueries },
      commonTables: [],
      subqueries: [],
      distinct: false,
      where: null,
      groupBy: [],
      having: null,
      orderBy: [],
      limit: null,
      offset: null,
    };
  }

  /** Adds the expression's subqueries to `found`. */
  #expression(found: Subquery[]): Expression {
    const { expression, subqueries } = parseExpression(this.#cursor, this);
    for (const subquery of subqueries) found.push(subquery);
    return expression;
  }

  #joins(first: Relation): Relation {
    const cursor = this.#cursor;
    for (let left = first; ; ) {
      const { at } = cursor;
      refuseListed(cursor, REFUSED_AFTER_OPERAND);
      const type = JOINS.find(([keys]) => cursor.accept(...keys))?.[1];
      if (!type) return left;
      const lateral = this.#acceptLateral();
      if (lateral && (type === 'right' || type === 'full')) {
        throw unsupported(cursor.source, at, `${type.toUpperCase()} JOIN LATERAL`);
      }
      const right = this.#table();
      if (type !== 'inner' && !lateral && !cursor.sees('on') && !cursor.sees('using'))
        throw cursor.expected('ON or USING');
      left = { kind: 'join', at, type, lateral, left, right, ...this.#joinCondition() };
    }
  }

  #acceptLateral(): boolean {
    const cursor = this.#cursor;
    if (cursor.sees('lateral', 'vector_search')) {
      throw cursor.unsupported('LATERAL vector_search(); write LATERAL (SELECT .. ORDER BY a distance LIMIT k)');
    }
    return cursor.sees('lateral', '(') && cursor.accept('lateral');
  }

  #joinCondition(): Pick<Join, 'on' | 'using' | 'subqueries'> {
    const cursor = this.#cursor;
    if (cursor.accept('using')) return { ...NO_CONDITION, using: cursor.listInParentheses(() => cursor.columnName()) };
    const subqueries: Subquery[] = [];
    return { on: cursor.accept('on') ? this.#expression(subqueries) : null, using: [], subqueries };
  }

  #table(): Relation {
    const cursor = this.#cursor;
    const { at } = cursor;
    if (startsSubquery(cursor)) {
      const select = this.subquery();
      const alias = this.#alias();
      return { kind: 'derived', at, select, alias, columnNames: alias === null ? null : this.#columnNames() };
    }
    if (cursor.sees('(')) return this.#inParentheses(() => this.from());
    const name = cursor.tableName();
    if (cursor.sees('(')) {
      if (name.database === undefined && sameName(name.table, 'vector_search')) return this.#vectorSearch(at);
      throw unsupported(cursor.source, at, `table functions such as ${name.table}()`);
    }
    const isVersioned = cursor.accept('for', 'version');
    if (isVersioned) cursor.expect('as', 'of');
    if (isVersioned && !cursor.peek()?.constant) throw cursor.expected("a snapshot id or a 'tag'");
    const version = isVersioned ? ({ kind: 'constant', at: cursor.at++ } as const) : null;
    return { kind: 'table', at, name, version, alias: this.#alias() };
  }

  #vectorSearch(at: TokenIndex): Relation {
    const cursor = this.#cursor;
    const subqueries: Subquery[] = [];
    const args = cursor.listInParentheses(() => {
      const key = { kind: 'constant', at: cursor.at } as const;
      cursor.constant("'key' = value");
      cursor.expect('=');
      return { key, value: this.#expression(subqueries) };
    });
    return { kind: 'vectorSearch', at, args, subqueries, alias: this.#alias() };
  }

  #alias(): string | null {
    const cursor = this.#cursor;
    refuseListed(cursor, REFUSED_AFTER_OPERAND);
    if (cursor.sees('offset') && cursor.peek(1)?.constant) throw cursor.expected('LIMIT before OFFSET');
    const isAlias = cursor.accept('as') || (isName(cursor.peek()) && !FOLLOWS_TABLE.has(cursor.peek()!.key));
    return isAlias ? cursor.name('an alias') : null;
  }
}
