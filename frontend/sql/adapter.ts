import { LRUCache } from 'lru-cache';
import mysqlBuild from 'node-sql-parser/build/mysql.js';
import { MiB } from '../../core/limits.ts';
import type { Cursor } from './cursor.ts';
import { type Lowered, lower, type NestedReader, type Piece } from './lower.ts';
import { groupByPrecedence, type Link } from './operators.ts';
import type {
  Constant,
  Expression,
  OrderItem,
  Relation,
  Select,
  SelectItem,
  Subquery,
  TokenIndex,
  WithSubqueries,
} from './syntax.ts';
import { type Source, syntaxError, unsupported } from './tokens.ts';

// The only module that knows node-sql-parser. Its own typings do not match its output, so these describe that.

type ParsedList = { type: 'expr_list'; value: Parsed[] };
type Parsed =
  | { type: 'binary_expr'; operator: string; left: Parsed; right: Parsed }
  | { type: 'column_ref'; column: string }
  | { type: 'param'; value: string }
  | { type: 'number'; value: number }
  | { type: 'function'; name: { name: { value: string }[] }; args: ParsedList }
  | { type: 'case'; expr: Parsed | null; args: { cond?: Parsed; result: Parsed }[] }
  | ParsedList;
type Term = Exclude<Parsed, { type: 'binary_expr' }>;
type ParsedSelect = {
  type: string;
  columns: { expr: Parsed; as: string | null }[];
  into: object;
  from: [{ table: string }] | null;
  where: Parsed | null;
  groupby: { columns: Parsed[] } | null;
  having: Parsed | null;
  orderby: { expr: Parsed }[] | null;
  limit: { seperator: string; value: Term[] } | null;
};

const NODE_FIELDS: Readonly<Record<Parsed['type'], readonly string[]>> = {
  binary_expr: ['operator', 'left', 'right'],
  column_ref: ['column'],
  param: ['value'],
  number: ['value'],
  function: ['name', 'args'],
  case: ['expr', 'args'],
  expr_list: ['value'],
};

const parser = new mysqlBuild.Parser();

/** Expressions that differ only in names and constants have one text, as the rows of a long VALUES tend to. */
const parsedByText = new LRUCache<string, ParsedSelect>({ maxSize: 4 * MiB });
const TREE_BYTES_PER_CHARACTER = 50;

/** The clauses from the SELECT at the cursor on, as our own tree. */
export function parseSelect(cursor: Cursor, nested: NestedReader, what: 'select' | 'operand'): Select {
  const { source, at } = cursor;
  const lowered = lower(cursor, nested, what);
  return new Adapter(source, lowered, at).select(parse(source, lowered));
}

export function parseExpression(cursor: Cursor, nested: NestedReader): WithSubqueries & { expression: Expression } {
  const { source, at } = cursor;
  const next = cursor.peek(1)?.key;
  if (cursor.peek()?.constant && (next === ',' || next === ')' || next === undefined)) {
    return { expression: { kind: 'constant', at: cursor.at++ }, subqueries: [] };
  }
  const lowered = lower(cursor, nested, 'expression');
  const expression = new Adapter(source, lowered, at).expression(parse(source, lowered).where!);
  return { expression, subqueries: subqueriesOf(lowered) };
}

function parse(source: Source, { text, tokenAt }: Lowered): ParsedSelect {
  try {
    const parsed = parsedByText.get(text) ?? (parser.astify(text, { trimQuery: false }) as unknown as ParsedSelect);
    parsedByText.set(text, parsed, { size: text.length * TREE_BYTES_PER_CHARACTER });
    return parsed;
  } catch (error) {
    const offset = (error as { location?: { start: { offset: number } } }).location?.start.offset;
    throw offset === undefined ? error : syntaxError(source, tokenAt(offset));
  }
}

function subqueriesOf({ pieces }: Lowered): Subquery[] {
  return pieces.filter((piece) => piece.kind === 'subquery');
}

class Adapter {
  readonly #source: Source;
  readonly #lowered: Lowered;
  /** The token of the piece read last, which is where an error about a node without a piece points. */
  #at: TokenIndex;

  constructor(source: Source, lowered: Lowered, start: TokenIndex) {
    this.#source = source;
    this.#lowered = lowered;
    this.#at = start;
  }

  select(node: ParsedSelect): Select {
    this.#checkFields(node, ['type', 'columns', 'into', 'from', 'where', 'groupby', 'having', 'orderby', 'limit']);
    this.#checkFields(node.into, []);
    return {
      commonTables: [],
      subqueries: subqueriesOf(this.#lowered),
      distinct: this.#lowered.distinct,
      items: node.columns.map((column, at) => this.#item(column, at)),
      from: node.from && this.#from(node.from),
      where: node.where && this.expression(node.where),
      groupBy: node.groupby?.columns.map((key) => this.expression(key)) ?? [],
      having: node.having && this.expression(node.having),
      windows: this.#lowered.windows,
      qualify: this.#lowered.qualify,
      orderBy: node.orderby?.map((item) => this.#orderItem(item)) ?? [],
      ...this.#limit(node.limit),
    };
  }

  /** A field that we passed over could change the answer, so one that has a value and is not `known` is refused. */
  #checkFields(node: object, known: readonly string[]): void {
    for (const [field, value] of Object.entries(node)) {
      if (value != null && !known.includes(field)) throw unsupported(this.#source, this.#at, `this use of ${field}`);
    }
  }

  #piece(standIn: string | number): Piece {
    const piece = this.#lowered.pieces[typeof standIn === 'number' ? standIn : Number(standIn.slice(1))];
    if (!piece) throw syntaxError(this.#source, this.#at + 1);
    this.#at = piece.at;
    return piece;
  }

  #alias(standIn: string | null): string | null {
    if (standIn === null) return null;
    const piece = this.#piece(standIn);
    if (piece.kind !== 'name' || piece.parts.length > 1) throw syntaxError(this.#source, piece.at);
    return piece.parts[0]!;
  }

  #item(column: ParsedSelect['columns'][number], at: number): SelectItem {
    this.#checkFields(column, ['expr', 'as']);
    const [first, last] = this.#lowered.itemSpans[at]!;
    const expression = this.expression(column.expr);
    const alias = this.#alias(column.as);
    if (expression.kind === 'star' && alias !== null) throw syntaxError(this.#source, this.#at, '* takes no alias.');
    return { expression, alias, first, last };
  }

  #from([{ table }]: NonNullable<ParsedSelect['from']>): Relation {
    return (this.#piece(table) as Extract<Piece, { kind: 'from' }>).relation;
  }

  #orderItem(item: { expr: Parsed }): OrderItem {
    this.#checkFields(item, ['expr']);
    const terms = this.#termsOf(item.expr);
    const last = terms.at(-1)!;
    const suffix = last.type === 'param' ? this.#piece(last.value) : undefined;
    if (suffix?.kind === 'sortOrder') return { expression: this.#group(terms.slice(0, -1)), ...suffix.order };
    return { expression: this.#group(terms), descending: false, nullsFirst: null };
  }

  #limit(node: ParsedSelect['limit']): Pick<Select, 'limit' | 'offset'> {
    if (!node) return { limit: null, offset: null };
    this.#checkFields(node, ['seperator', 'value']);
    const counts = node.value.map((count): Constant => {
      const constant = this.#link(count);
      if (constant.kind !== 'constant') throw syntaxError(this.#source, constant.at, 'Expected a number of rows.');
      return constant;
    });
    const [limit, offset] = node.seperator === ',' ? counts.reverse() : counts;
    return { limit: limit!, offset: offset ?? null };
  }

  expression(node: Parsed): Expression {
    return this.#group(this.#termsOf(node));
  }

  #group(terms: readonly Term[]): Expression {
    const links: Link[] = [];
    for (const term of terms) {
      const suffix = term.type === 'param' ? this.#piece(term.value) : undefined;
      if (suffix?.kind !== 'over') {
        links.push(this.#link(term));
        continue;
      }
      const call = links.pop();
      if (call?.kind !== 'function' || call.over)
        throw syntaxError(this.#source, suffix.at, 'OVER follows a function call.');
      links.push({ ...call, over: suffix.clause });
    }
    return groupByPrecedence(links, this.#source);
  }

  /** The terms of a sum in written order, however the parser grouped them. Not recursive: a sum may be very long. */
  #termsOf(root: Parsed): Term[] {
    const terms: Term[] = [];
    const pending = [root];
    for (let node = pending.pop(); node; node = pending.pop()) {
      if (!NODE_FIELDS[node.type]) throw unsupported(this.#source, this.#at, `this use of ${node.type}`);
      this.#checkFields(node, ['type', ...NODE_FIELDS[node.type]]);
      if (node.type === 'binary_expr') pending.push(node.right, node.left);
      else terms.push(node);
    }
    return terms;
  }

  #link(node: Term): Link {
    switch (node.type) {
      case 'function':
        return this.#call(this.#piece(node.name.name[0]!.value), node.args.value);
      case 'case':
        return this.#case(node);
      case 'expr_list':
        throw syntaxError(
          this.#source,
          this.expression(node.value[1]!).at,
          'Join conditions with AND or OR, not with a comma.',
        );
      default: {
        const piece = this.#piece(node.type === 'column_ref' ? node.column : node.value);
        const { kind } = piece;
        if (kind === 'constant' || kind === 'name' || kind === 'star' || kind === 'operator' || kind === 'subquery')
          return piece;
        throw syntaxError(this.#source, piece.at);
      }
    }
  }

  #call(callee: Piece, parsedArgs: readonly Parsed[]): Link {
    const { at } = callee;
    const name = callee.kind === 'name' ? callee.parts.join('.').toLowerCase() : '';
    if (name === 'cast' || name === 'try_cast') {
      const [operand, last] = parsedArgs;
      const target = last?.type === 'column_ref' ? this.#piece(last.column) : undefined;
      if (target?.kind !== 'castTarget' || 'distinct' in callee)
        throw syntaxError(this.#source, at, 'Write CAST(value AS type).');
      return { kind: 'cast', at, operand: this.expression(operand!), ...target.target };
    }
    const args = parsedArgs.map((arg) => this.expression(arg));
    if (callee.kind === 'groupStart') {
      if (args.length > 1) throw unsupported(this.#source, at, 'row values such as (a, b)');
      if (args.length === 0) throw syntaxError(this.#source, at + 1);
      return args[0]!;
    }
    if (callee.kind === 'listStart') return { kind: 'list', at, items: args };
    if (callee.kind === 'name' && callee.distinct) return { kind: 'function', at, name, args, distinct: true };
    return { kind: 'function', at, name: callee.kind === 'arrayStart' ? 'array' : name, args };
  }

  #case({ expr, args: branches }: Extract<Parsed, { type: 'case' }>): Expression {
    const args = [expr, ...branches.flatMap(({ cond, result }) => [cond, result])]
      .filter((node) => node != null)
      .map((node) => this.expression(node));
    const { at } = args[0]!;
    if (branches.at(-1)!.cond) args.push({ kind: 'null', at });
    return { kind: 'operation', at, name: expr ? 'case of' : 'case', args };
  }
}
