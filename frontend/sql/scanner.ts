import { LIMITS } from '../../core/limits.ts';
import { parseJsonNumbers } from '../../core/text/parse.ts';

export type Lexeme = Readonly<{
  /** `quoted` is a name in backticks, `numbers` a bracketed list of them, `unclosed` a quote or comment with no end. */
  kind: 'word' | 'quoted' | 'string' | 'number' | 'numbers' | 'symbol' | 'hint' | 'unclosed';
  /** As written, but without its quotes and escapes. */
  text: string;
  /** What to match it by: a word in lower case, a symbol, or else nothing. */
  key: string;
  start: number;
  end: number;
  numbers?: number[];
}>;

/** Letters, digits, `_`, `$`, and whatever is neither ASCII nor space. */
const WORD = /[^\s\0-#%-/:-@[-^`{-\x7f]+/y;
/** As in Spark, `f` after a fraction makes a FLOAT. */
const NUMBER = /\d*\.\d+(?:e[+-]?\d+)?f|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy;
// There is no `>>`, which would swallow the end of a nested type.
const SYMBOL = /<=>|<[=><]|[>=!]=|&&|\|\||->|=>|::|@@|./suy;
const NUMBER_LIST = /[-+\d.eE,\s]+/y;
const SPACE = /\s+/y;
const JOINED_PIECES = 4096;
const ESCAPES: Readonly<Record<string, string>> = {
  '0': '\0',
  b: '\b',
  n: '\n',
  r: '\r',
  t: '\t',
  Z: '\x1a',
  // These two keep their backslash, for LIKE.
  '%': '\\%',
  _: '\\_',
};

/** Where a match of the sticky `pattern` at `start` ends; `start` if there is none. */
function matchEnd(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : start;
}

/** Cuts SQL text into lexemes and drops its comments. It never throws: an unknown character is a symbol. */
export class Scanner {
  readonly #sql: string;
  #at: number;
  #previous: Lexeme | undefined;

  constructor(sql: string, start = 0) {
    this.#sql = sql;
    this.#at = start;
  }

  next(): Lexeme | undefined {
    const sql = this.#sql;
    while (this.#at < sql.length) {
      const start = this.#at;
      const char = sql[start]!;
      if (char === ' ') this.#at++;
      else if (char === '#' || (char === '-' && sql[start + 1] === '-')) {
        this.#at = sql.indexOf('\n', start) + 1 || sql.length;
      } else if (char === '/' && sql[start + 1] === '*') {
        const close = sql.indexOf('*/', start + 2);
        if (close < 0) return this.#take('unclosed', sql.length, 'comment');
        if (sql[start + 2] === '+') return this.#take('hint', close + 2, '');
        this.#at = close + 2;
      } else if (char < ' ' || char > '~') {
        this.#at = matchEnd(SPACE, sql, start);
        if (this.#at === start) return this.#lexeme(char);
      } else return this.#lexeme(char);
    }
    return undefined;
  }

  #take(kind: Lexeme['kind'], end: number, text: string, key = '', numbers?: number[]): Lexeme {
    this.#previous = { kind, text, key, start: this.#at, end, numbers };
    this.#at = end;
    return this.#previous;
  }

  #lexeme(char: string): Lexeme {
    const sql = this.#sql;
    const start = this.#at;
    if (char === "'" || char === '"' || char === '`') return this.#quoted(char);
    const wordEnd = matchEnd(WORD, sql, start);
    const number = ((char >= '0' && char <= '9') || char === '.') && this.#number();
    if (number) return number;
    if (wordEnd > start) {
      const text = sql.slice(start, wordEnd);
      const key = text.toLowerCase();
      const list = key === 'array' && sql[wordEnd] === '(' && this.#numberList(wordEnd, ')');
      return list || this.#take('word', wordEnd, text, key);
    }
    const list = char === '[' && this.#numberList(start, ']');
    if (list) return list;
    const symbol = sql.slice(start, matchEnd(SYMBOL, sql, start));
    return this.#take('symbol', start + symbol.length, symbol, symbol);
  }

  /** A name may start with digits, as in `db.2024_sales`. */
  #number(): Lexeme | undefined {
    const previous = this.#previous;
    const isAdjacent = previous?.end === this.#at;
    if (isAdjacent && (previous.key === '.' || (this.#sql[this.#at] === '.' && /word|quoted/.test(previous.kind))))
      return;
    const end = matchEnd(NUMBER, this.#sql, this.#at);
    if (end === this.#at || matchEnd(WORD, this.#sql, end) > end) return;
    return this.#take('number', end, this.#sql.slice(this.#at, end));
  }

  /** A vector as one lexeme. Whatever JSON would misread, and `[1]`, which may be a subscript, is left in pieces. */
  #numberList(open: number, closer: string): Lexeme | undefined {
    const close = matchEnd(NUMBER_LIST, this.#sql, open + 1);
    // A list that no request could hold is left in pieces too, and so is refused before it is built.
    if (this.#sql[close] !== closer || close - open > LIMITS.requestBytes) return;
    const text = closer === ']' ? this.#sql.slice(open, close + 1) : `[${this.#sql.slice(open + 1, close)}]`;
    const numbers = parseJsonNumbers(text);
    if (!numbers || numbers.length < 2 || (!/[.e]/i.test(text) && !numbers.every(Number.isSafeInteger))) return;
    return this.#take('numbers', close + 1, text, '', numbers);
  }

  #quoted(quote: string): Lexeme {
    const sql = this.#sql;
    const isName = quote === '`';
    const special = isName ? /`/g : quote === "'" ? /['\\]/g : /["\\]/g;
    let text = '';
    // Adding each escape to `text` by itself would keep an object for each.
    const pieces: string[] = [];
    for (let from = this.#at + 1; ; ) {
      special.lastIndex = from;
      if (!special.test(sql)) return this.#take('unclosed', sql.length, isName ? 'name' : 'string');
      const found = special.lastIndex - 1;
      const next = sql[found + 1] ?? '';
      pieces.push(sql.slice(from, found));
      if (sql[found] === quote && next !== quote)
        return this.#take(isName ? 'quoted' : 'string', found + 1, text + pieces.join(''));
      if (pieces.push(ESCAPES[next] ?? next) > JOINED_PIECES) text += pieces.splice(0).join('');
      from = found + 2;
    }
  }
}
