import type { Cursor } from './cursor.ts';

// Valid SQL that Grebe does not run, so that it is refused by name and not reported as a syntax error.

type Refusals = ReadonlyMap<string, readonly Readonly<{ keys: readonly string[]; feature: string }>[]>;

/** From each feature's name to the spellings that begin it, separated by commas. */
function byFirstKey(features: Readonly<Record<string, string>>): Refusals {
  const refusals = new Map<string, { keys: string[]; feature: string }[]>();
  for (const [feature, spellings] of Object.entries(features)) {
    for (const keys of spellings.split(', ').map((spelling) => spelling.split(' '))) {
      refusals.set(keys[0]!, [...(refusals.get(keys[0]!) ?? []), { keys, feature }]);
    }
  }
  return refusals;
}

const SUBQUERIES = { subqueries: '( select, ( with, exists (, ( values' };

export const REFUSED_BEFORE_OPERAND: Refusals = byFirstKey({
  ...SUBQUERIES,
  'WITH (common table expressions)': 'with',
  DISTINCT: 'distinct',
  'ALL, ANY and SOME': 'all, any (, some (',
  variables: '@, @@',
  'MAP and STRUCT literals': '{',
  CONVERT: 'convert (',
  EXTRACT: 'extract (',
  'TRIM with BOTH, LEADING or TRAILING': 'trim ( both, trim ( leading, trim ( trailing',
  'the current date and time': 'current_date, current_time, current_timestamp, now (, curdate (',
});

export const REFUSED_AFTER_OPERAND: Refusals = byFirstKey({
  ...SUBQUERIES,
  JOIN:
    'join, inner join, cross join, natural join, full join, full outer, straight_join, left join, left outer, ' +
    'left semi, left anti, right join, right outer, right semi, right anti',
  'GROUP BY': 'group by',
  HAVING: 'having',
  QUALIFY: 'qualify',
  UNION: 'union',
  INTERSECT: 'intersect',
  EXCEPT: 'except, minus select',
  'window functions': 'over, window',
  'LATERAL VIEW': 'lateral view',
  INTO: 'into',
  'locking reads': 'for update, for share, lock in',
  'FOR TIME AS OF': 'for time, for timestamp, for system_time',
  'FETCH FIRST': 'fetch first, fetch next',
  TABLESAMPLE: 'tablesample',
  'PARTITION and TABLET clauses': 'partition (, partitions (, tablet (',
  'index hints': 'use index, force index, ignore index',
  '@branch, @tag, @incr and @options': '@',
  '* REPLACE': 'replace (',
  COLLATE: 'collate',
  REGEXP: 'regexp, rlike, not regexp, not rlike',
  ILIKE: 'ilike, not ilike',
  'full-text MATCH': 'match, match_any, match_all, match_phrase, match_phrase_prefix, match_phrase_edge, match_regexp',
  'lambdas and the -> operator': '->',
  'the :: operator': '::',
  'bit shifts': '<<, > >',
});

export function refuseListed(cursor: Cursor, refusals: Refusals): void {
  const refusal = refusals.get(cursor.peek()!.key)?.find(({ keys }) => cursor.sees(...keys));
  if (refusal) throw cursor.unsupported(refusal.feature);
}

const words = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/));

export const REFUSED_STATEMENTS = words(`insert replace update delete merge truncate load export copy create alter drop
  rename call switch refresh analyze grant revoke begin start commit rollback prepare execute kill values admin`);

export const AGGREGATE_FUNCTIONS = words(`count sum avg min max min_by max_by any_value group_concat array_agg
  collect_list collect_set stddev stddev_pop stddev_samp variance var_pop var_samp median percentile percentile_approx
  approx_count_distinct ndv`);
