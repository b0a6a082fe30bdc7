import { type ColumnRef, columnRef, type Expr } from '../../core/expressions/expr.ts';
import type { Field } from '../../core/types.ts';
import { fieldNamed } from '../../lake-writer/schema/names.ts';
import type { TableInfo } from '../../optimizer/plan.ts';
import { suggestion } from './suggest.ts';
import type { Name, Star, TableReference, TokenIndex } from './syntax.ts';
import { locatedError, type Source, unsupported } from './tokens.ts';

export type NamedExpr = Readonly<{ name: string; expr: Expr }>;

const DEFAULT_CATALOG = 'internal';

export function sameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

/** The columns that a query's expressions can name. */
export class Scope {
  readonly source: Source;
  readonly #table: TableInfo | null;
  readonly #reference: TableReference | null;
  readonly #aliases: readonly string[];

  /** `aliases` are those of the select list, which only serve to explain an error. */
  constructor(source: Source, reference: TableReference | null, table: TableInfo | null, aliases: readonly string[]) {
    this.source = source;
    this.#reference = reference;
    this.#table = table;
    this.#aliases = aliases;
  }

  find({ parts, at }: Name): ColumnRef | undefined {
    if (!this.#table || !this.#isQualifier(parts.slice(0, -1))) return undefined;
    const name = parts.at(-1)!;
    const field = this.#field(name);
    if (field) return columnRef(field.name, field.type);
    this.#refuseUnreadable(at, (column) => sameName(column, name));
    return undefined;
  }

  resolve(name: Name): ColumnRef {
    const column = this.find(name);
    if (column) return column;
    const { parts, at } = name;
    if (parts.slice(0, -1).some((part) => this.#field(part)?.type.kind === 'row')) {
      throw unsupported(this.source, at, 'reading one field of a ROW');
    }
    throw locatedError(this.source, at, 'UNKNOWN_COLUMN', `Unknown column ${parts.join('.')}. ${this.#advice(parts)}`);
  }

  expand({ qualifier, except, at }: Star): NamedExpr[] {
    if (!this.#table || !this.#isQualifier(qualifier)) {
      const star = [...qualifier, '*'];
      throw locatedError(this.source, at, 'UNKNOWN_COLUMN', `${star.join('.')} has no table. ${this.#advice(star)}`);
    }
    const { columns, unreadableColumns } = this.#table;
    const names = (name: Name, column: string): boolean => sameName(name.parts.at(-1)!, column);
    this.#refuseUnreadable(at, (column) => !except.some((name) => names(name, column)));
    const dropped = except
      .filter((name) => ![...unreadableColumns.keys()].some((column) => names(name, column)))
      .map((name) => this.resolve(name).id);
    const kept = columns.filter(({ name }) => !dropped.includes(name));
    if (kept.length === 0)
      throw locatedError(this.source, at, 'INVALID_ARGUMENT', 'EXCEPT leaves no column. Keep one.');
    return kept.map(({ name, type }) => ({ name, expr: columnRef(name, type) }));
  }

  #field(name: string): Field | undefined {
    return fieldNamed(this.#table?.columns ?? [], name);
  }

  #isQualifier(parts: readonly string[]): boolean {
    if (parts.length === 0) return true;
    const { name, alias } = this.#reference!;
    const database = name.database ?? this.#table!.name.split('.')[0]!;
    const full = alias === null ? [name.catalog ?? DEFAULT_CATALOG, database, name.table] : [alias];
    return parts.length <= full.length && parts.every((part, at) => sameName(part, full.at(at - parts.length)!));
  }

  #refuseUnreadable(at: TokenIndex, isWanted: (column: string) => boolean): void {
    for (const [column, type] of this.#table!.unreadableColumns) {
      if (!isWanted(column)) continue;
      const problem = `Grebe cannot read ${column}, whose type is ${type}.`;
      throw locatedError(this.source, at, 'UNSUPPORTED', `${problem} Leave it out, as in * EXCEPT (${column}).`);
    }
  }

  #advice(parts: readonly string[]): string {
    if (!this.#table) return 'The query has no FROM; add one, or put text in single quotes.';
    if (!this.#isQualifier(parts.slice(0, -1))) {
      return `The table is called ${this.#reference!.alias ?? this.#reference!.name.table} in this query.`;
    }
    const name = parts.at(-1)!;
    if (this.#aliases.some((alias) => sameName(alias, name))) {
      return 'An alias from the select list works only in ORDER BY; repeat its expression here.';
    }
    const known = this.#table.columns.map((field) => field.name);
    return suggestion(name, known, `DESC ${this.#table.name} lists the columns.`);
  }
}
