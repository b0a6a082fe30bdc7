import mysqlBuild from 'node-sql-parser/build/mysql.js';
import { type Lowered, lower, type Piece } from './lower.ts';
import { groupByPrecedence, type Link } from './operators.ts';
import type { Constant, Expression, OrderItem, Select, SelectItem, TableReference, TokenIndex } from './syntax.ts';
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
  from: { table: string; as: string | null }[] | null;
  where: Parsed | null;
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

/** The query that starts at token `start`, as our own tree. */
export function parseSelect(source: Source, start: TokenIndex): Select {
  const lowered = lower(source, start);
  let parsed: unknown;
  try {
    parsed = parser.astify(lowered.text, { trimQuery: false });
  } catch (error) {
    const offset = (error as { location?: { start: { offset: number } } }).location?.start.offset;
    throw offset === undefined ? error : syntaxError(source, lowered.tokenAt(offset));
  }
  return new Adapter(source, lowered, start).select(parsed as ParsedSelect);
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
    this.#checkFields(node, ['type', 'columns', 'into', 'from', 'where', 'orderby', 'limit']);
    this.#checkFields(node.into, []);
    return {
      items: node.columns.map((column, at) => this.#item(column, at)),
      from: node.from && this.#from(node.from),
      where: node.where && this.#expression(node.where),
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
    const expression = this.#expression(column.expr);
    const alias = this.#alias(column.as);
    if (expression.kind === 'star' && alias !== null) throw syntaxError(this.#source, this.#at, '* takes no alias.');
    return { expression, alias, first, last };
  }

  #from(tables: NonNullable<ParsedSelect['from']>): TableReference {
    const piece = this.#piece(tables.at(-1)!.table);
    if (tables.length > 1) throw unsupported(this.#source, piece.at, 'JOIN, nor several tables in FROM');
    if (piece.kind !== 'table') throw syntaxError(this.#source, piece.at);
    this.#checkFields(tables[0]!, ['table', 'as']);
    return { ...piece.table, alias: this.#alias(tables[0]!.as) };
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

  #expression(node: Parsed): Expression {
    return this.#group(this.#termsOf(node));
  }

  #group(terms: readonly Term[]): Expression {
    return groupByPrecedence(
      terms.map((term) => this.#link(term)),
      this.#source,
    );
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
          this.#expression(node.value[1]!).at,
          'Join conditions with AND or OR, not with a comma.',
        );
      default: {
        const piece = this.#piece(node.type === 'column_ref' ? node.column : node.value);
        const { kind } = piece;
        if (kind === 'constant' || kind === 'name' || kind === 'star' || kind === 'operator') return piece;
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
      if (target?.kind !== 'castTarget') throw syntaxError(this.#source, at, 'Write CAST(value AS type).');
      return { kind: 'cast', at, operand: this.#expression(operand!), ...target.target };
    }
    const args = parsedArgs.map((arg) => this.#expression(arg));
    if (callee.kind === 'groupStart') {
      if (args.length > 1) throw unsupported(this.#source, at, 'row values such as (a, b)');
      if (args.length === 0) throw syntaxError(this.#source, at + 1);
      return args[0]!;
    }
    if (callee.kind === 'listStart') return { kind: 'list', at, items: args };
    return { kind: 'function', at, name: callee.kind === 'arrayStart' ? 'array' : name, args };
  }

  #case({ expr, args: branches }: Extract<Parsed, { type: 'case' }>): Expression {
    const args = [expr, ...branches.flatMap(({ cond, result }) => [cond, result])]
      .filter((node) => node != null)
      .map((node) => this.#expression(node));
    const { at } = args[0]!;
    if (branches.at(-1)!.cond) args.push({ kind: 'null', at });
    return { kind: 'operation', at, name: expr ? 'case of' : 'case', args };
  }
}
