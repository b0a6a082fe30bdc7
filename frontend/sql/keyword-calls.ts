import { literal } from '../../core/expressions/expr.ts';
import { DATE_UNITS } from '../../core/expressions/functions/date-arithmetic.ts';
import { STRING } from '../../core/types.ts';
import { RESERVED_WORDS, type Source, type Token, unsupported } from './tokens.ts';

/*
 * Spells SQL's keyword forms as plain calls, so that the parser needs to know none of them:
 *
 *     SUBSTRING(s FROM 2 FOR 3)   substring(s, 2, 3)      EXTRACT(YEAR FROM d)   extract('year', d)
 *     TRIM(LEADING 'x' FROM s)    ltrim(s, 'x')           INTERVAL n DAY         interval(n, 'day')
 */

/** The words that stand for a comma directly within each function's parentheses. */
const SEPARATORS: ReadonlyMap<string, readonly string[]> = new Map([
  ['substring', ['from', 'for']],
  ['substr', ['from', 'for']],
  ['position', ['in']],
  ['extract', ['from']],
  ['group_concat', ['separator']],
  ['array_agg', []],
]);
const UNIT_FIRST = new Set(['extract', 'timestampdiff', 'timestampadd']);
const TRIM_SIDES: ReadonlyMap<string, string> = new Map([
  ['both', 'trim'],
  ['leading', 'ltrim'],
  ['trailing', 'rtrim'],
]);
const BARE_CALLS = new Set(['current_date', 'current_time', 'current_timestamp']);
const FIRST_WORDS = new Set([...SEPARATORS.keys(), ...UNIT_FIRST, ...BARE_CALLS, 'trim', 'interval']);

// New tokens keep the place of one that was written, for errors and for the names of result columns.
const symbol = (key: string, { start, end }: Token): Token => ({ kind: 'symbol', text: key, key, start, end });
const quoted = ({ text, start, end }: Token): Token => ({
  kind: 'string',
  text,
  key: '',
  start,
  end,
  constant: literal(text, STRING),
});

export function withPlainCalls<Lifted extends Source>(source: Lifted): Lifted {
  if (!source.tokens.some(({ key }) => FIRST_WORDS.has(key))) return source;
  // Backwards, so that an inner form is a plain call by the time that the form around it is read.
  const ahead: Token[] = [];
  for (let at = source.tokens.length - 1; at >= 0; at--) {
    const token = source.tokens[at]!;
    const isForm = FIRST_WORDS.has(token.key) && !['.', 'as'].includes(source.tokens[at - 1]?.key ?? '');
    for (const each of isForm ? respell(token, ahead, source.sql).reverse() : [token]) ahead.push(each);
  }
  return { ...source, tokens: ahead.reverse() };
}

/** The form that `first` begins. It takes the tokens that it replaces off `ahead`, where the next one is last. */
function respell(first: Token, ahead: Token[], sql: string): Token[] {
  if (first.key === 'interval') return [first, ...intervalArguments(ahead)];
  if (ahead.at(-1)?.key !== '(')
    return BARE_CALLS.has(first.key) ? [first, symbol('(', first), symbol(')', first)] : [first];
  const open = ahead.pop()!;
  const items = takeItems(ahead, () => false);
  const order = items.find(([token]) => token!.key === 'order');
  if (order)
    throw unsupported({ sql, tokens: order }, 0, 'ORDER BY within a call; collected values come in ascending order');
  if (first.key === 'trim') return trimCall(first, open, items);
  const separators = SEPARATORS.get(first.key) ?? [];
  const args = items.map((item, at) => {
    const [token] = item as [Token];
    if (at === 0 && UNIT_FIRST.has(first.key) && token.kind === 'word' && items[1]?.[0]?.key === (separators[0] ?? ','))
      return quoted(token);
    return separators.includes(token.key) ? symbol(',', token) : item;
  });
  return [first, open, ...args.flat()];
}

/** Single tokens and whole bracketed groups, up to a closing bracket or to an item that `isEnd` accepts. */
function takeItems(ahead: Token[], isEnd: (token: Token, taken: readonly Token[][]) => boolean): Token[][] {
  const items: Token[][] = [];
  let depth = 0;
  for (let token = ahead.at(-1); token; token = ahead.at(-1)) {
    const closes = token.key === ')' || token.key === ']' || token.key === 'end';
    if (depth === 0 && (closes || isEnd(token, items))) break;
    if (depth === 0) items.push([]);
    items.at(-1)!.push(ahead.pop()!);
    depth += closes ? -1 : Number(token.key === '(' || token.key === '[' || token.key === 'case');
  }
  return items;
}

function trimCall(trim: Token, open: Token, items: readonly Token[][]): Token[] {
  const from = items.findIndex((item, at) => item[0]!.key === 'from' && items[at - 1]?.[0]?.key !== 'distinct');
  if (from < 0) return [trim, open, ...items.flat()];
  const side = TRIM_SIDES.get(items[0]![0]!.key);
  const part = items.slice(side ? 1 : 0, from).flat();
  const name = { ...trim, text: side ?? 'trim', key: side ?? 'trim' };
  return [name, open, ...items.slice(from + 1).flat(), ...(part[0] ? [symbol(',', part[0]), ...part] : [])];
}

/** Nothing if no amount and unit follow, since `interval` may name a column. */
function intervalArguments(ahead: Token[]): Token[] {
  const followsOperand = (taken: readonly Token[][]): boolean => {
    const last = taken.at(-1)?.at(-1);
    return last !== undefined && (last.kind !== 'symbol' || last.key === ')' || last.key === ']');
  };
  const isUnit = (token: Token, taken: readonly Token[][]): boolean =>
    DATE_UNITS.has(token.key) && followsOperand(taken);
  const endsAmount = ({ key }: Token): boolean =>
    key === ',' || (RESERVED_WORDS.has(key) && !['case', 'null', 'div'].includes(key));
  const items = takeItems(ahead, (token, taken) => isUnit(token, taken) || endsAmount(token));
  const [amount, unit] = [items.flat(), ahead.at(-1)];
  if (!unit || !isUnit(unit, items)) return amount;
  ahead.pop();
  return [symbol('(', amount[0]!), ...amount, symbol(',', unit), quoted(unit), symbol(')', unit)];
}
