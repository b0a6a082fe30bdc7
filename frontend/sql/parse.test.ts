import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { GrebeError } from '../../core/errors.ts';
import { describeExpr } from '../../core/expressions/describe.ts';
import { LIMITS } from '../../core/limits.ts';
import { BOOLEAN, INT } from '../../core/types.ts';
import { parseStatement } from './parse.ts';
import { bind, failure, nodeOf, run, tableOf, texts } from './query.testing.ts';
import { splitStatements } from './split.ts';

const t = tableOf({
  a: [BOOLEAN, [true, false]],
  b: [BOOLEAN, [true, false]],
  c: [BOOLEAN, [true, false]],
  i: [INT, [1, 2]],
  j: [INT, [3, 4]],
});

test.each([
  ['a OR b AND c', 'a OR (b AND c)'],
  ['a AND b OR c', '(a AND b) OR c'],
  ['a XOR b AND c OR a', '(a XOR (b AND c)) OR a'],
  ['a || b && !c', 'a OR (b AND NOT c)'],
  ['NOT (a) = b', 'NOT (a = b)'],
  ['a = b IS NULL', '(a = b) IS NULL'],
  ['a IS NOT NULL IS NULL', '(NOT (a IS NULL)) IS NULL'],
  ['i BETWEEN 1 AND j AND a OR b', '(i >= 1 AND i <= j AND a) OR b'],
  ['a IS DISTINCT FROM b = c', 'NOT (a <=> (b = c))'],
  ['CASE WHEN a THEN b OR c END', 'CASE WHEN a THEN b OR c ELSE NULL END'],
  ['CASE (i) + 1 WHEN (j) THEN (a) END', 'CASE (CAST(i AS BIGINT) + 1) WHEN CAST(j AS BIGINT) THEN a ELSE NULL END'],
  ['i = j IN (a OR b, c)', '(i = j) IN (a OR b, c)'],
])('%s groups as %s', async (written, grouped) => {
  const { plan } = await bind(`SELECT ${written} FROM t WHERE ${written}`, t);
  expect(describeExpr(nodeOf(plan, 'project').outputs[0].expr)).toBe(grouped);
  expect(describeExpr(nodeOf(plan, 'filter').condition)).toBe(grouped);
});

test.each([
  ['-9007199254740993', '-9007199254740993'],
  ['-9223372036854775808', '-9223372036854775808'],
  ['0.12345678901234567890123456789', '0.12345678901234567890123456789'],
  ['3 -1', '2'],
  ['2 - -.5', '2.5'],
  ['1 | 2 & 3 + 4 * 2 ^ 1', '3'],
  ['-[4, 5][2]', '-5'],
  ['[9007199254740993, 1]', '[9007199254740993, 1]'],
  ['[.5, +1, 1.]', '[0.5, 1, 1]'],
  ['array(1, 2)[1]', '1'],
  [String.raw`'it''s \'a\' "b"\n'`, "it's 'a' \"b\"\n"],
  ['"a?b" -- c?\n', 'a?b'],
  ["1 /* ; ' */ + 1 # x", '2'],
  ["X'4869'", 'Hi'],
  ["TIMESTAMP '2024-02-29T01:02:03.45+01:00'", '2024-02-29 00:02:03.45'],
])('%s is %s', async (written, value) => {
  expect(await texts(written)).toEqual([value]);
});

test('queries of one shape share a tree, and keep their own constants, names and positions', async () => {
  const [first, second] = ['SELECT i + 1 FROM t WHERE j IN (3)', 'SELECT  i+?  FROM t WHERE j IN (9, 4)'];
  const trees = [parseStatement(first, []), parseStatement(second, [100])];
  expect(trees[0].query.select).toBe(trees[1].query.select);
  expect((await run(first, t)).values).toEqual([2n]);
  expect((await run(second, t, [100])).values).toEqual([102n]);
  expect((await bind(second, t, [100])).columns[0].name).toBe('i+?');
  expect((await failure("SELECT 'x', nope FROM t", t)).position).toEqual({ line: 1, column: 13 });
  expect((await failure("SELECT 'xxx',\n nope FROM t", t)).position).toEqual({ line: 2, column: 2 });
  expect(await texts('CAST(1.26 AS DECIMAL(3, 1))')).toEqual(['1.3']);
  expect(await texts('CAST(1.26 AS DECIMAL(3, 2))')).toEqual(['1.26']);
});

test.each([
  ['SELECT 1 +', 1, 11, 'end of the statement'],
  ['SELEC 1', 1, 1, 'Did you mean SELECT?'],
  ['SELECT [1, 2, 3],\n  i,\nFROM t', 3, 1, 'near "FROM t"'],
  ["SELECT '😀' i j", 1, 14, 'near "j"'],
  ['SELECT i FORM t', 1, 15, 'near "t"'],
  ['SELECT (1', 1, 10, 'Expected )'],
  ['SELECT [1)', 1, 10, 'Expected ]'],
  ["SELECT 'abc", 1, 8, 'never closed'],
  ['SELECT i FROM t WHERE a AND ORDER BY i', 1, 29, 'near "ORDER BY i"'],
  ['SELECT i FROM t ORDER i', 1, 23, 'near "i"'],
  ['SELECT i FROM t ORDER BY i DESC + 1', 1, 28, 'near "DESC + 1"'],
  ['SELECT i FROM t LIMIT 1 WHERE a', 1, 25, 'near "WHERE a"'],
  ['SELECT i FROM t LIMIT 1 ORDER BY i', 1, 25, 'LIMIT is the last clause'],
  ['SELECT i FROM t WHERE i IN ()', 1, 29, 'near ")"'],
  ['SELECT i FROM t WHERE a, b', 1, 26, 'not with a comma'],
  ['SELECT i BETWEEN 1 FROM t', 1, 10, 'BETWEEN low AND high'],
  ['SELECT CAST(1 AS flaot)', 1, 18, 'Did you mean FLOAT?'],
  ['SELECT CAST(1)', 1, 8, 'CAST(value AS type)'],
  ['SELECT CAST(1, 2 AS INT)', 1, 8, 'CAST(value AS type)'],
  ['SELECT 1; SELECT 2', 1, 11, 'one statement at a time'],
  ['SELECT /*+ SET_VAR(a 1) */ 1', 1, 22, 'Expected ='],
  ['', 1, 1, 'Begin with'],
])('%j is a syntax error at %i:%i', async (sql, line, column, text) => {
  const error = await failure(sql, t);
  expect([error.code, error.position]).toEqual(['SYNTAX_ERROR', { line, column }]);
  expect(error.message).toContain(`line ${line}, column ${column}`);
  expect(error.message).toContain(text);
});

test.each([
  ['SELECT i FROM t SEMI JOIN u ON a', 'SEMI'],
  ['SELECT i FROM t NATURAL JOIN u', 'NATURAL JOIN'],
  ['SELECT i FROM t RIGHT JOIN LATERAL (SELECT 1) x ON TRUE', 'RIGHT JOIN LATERAL'],
  ['SELECT i FROM t GROUP BY i WITH ROLLUP', 'ROLLUP'],
  ['SELECT i FROM t GROUP BY CUBE (i)', 'CUBE'],
  ['SELECT corr(i, j) FROM t', 'corr()'],
  ['SELECT 1 FROM t JOIN t v ON EXISTS (SELECT 1 FROM u WHERE u.i = t.j)', 'correlated subqueries (t.j)'],
  ['SELECT 1 FROM t, LATERAL (VALUES (t.i)) x', 'correlated'],
  ['SELECT i FROM t WHERE i > ALL (SELECT 1)', 'ALL'],
  ['WITH RECURSIVE x AS (SELECT 1) SELECT 1', 'WITH RECURSIVE'],
  ['SELECT sum(i) OVER (ORDER BY i RANGE 1 PRECEDING) FROM t', 'RANGE frames'],
  ['SELECT lag(i) IGNORE NULLS OVER () FROM t', 'IGNORE NULLS'],
  ['SELECT count(DISTINCT i) OVER (ORDER BY i) FROM t', 'part of a partition'],
  ['SELECT i FROM t FOR UPDATE', 'locking'],
  ["SELECT i FROM t@incr('startSnapshotId' = '1')", '@incr'],
  ["SELECT i FROM numbers('number'='3')", 'table functions'],
  ['SELECT (i, j) = (1, 2) FROM t', 'row values'],
  ['SELECT i + INTERVAL 1 DAY_HOUR FROM t', 'INTERVAL'],
  ['SELECT /*+ LEADING(t) */ 1', 'hint LEADING'],
  ['EXPLAIN VERBOSE SELECT 1', 'EXPLAIN VERBOSE'],
  ['CREATE VIEW u AS SELECT 1', 'CREATE VIEW'],
  ['SHOW GRANTS', 'SHOW GRANTS'],
  ['SET GLOBAL a = 1', 'GLOBAL'],
])('%s is refused by name', async (sql, feature) => {
  expect(await failure(sql, t)).toMatchObject({ code: 'UNSUPPORTED', message: expect.stringContaining(feature) });
});

test.each([
  [
    "SET SESSION IVF_nprobe = 64, @@session.b = 0.5, c = DEFAULT, d = 'x', e = three-phase, f = off, g = -1;",
    { kind: 'set', assignments: { ivf_nprobe: 64, b: 0.5, c: null, d: 'x', e: 'three-phase', f: false, g: -1 } },
  ],
  ['UNSET VARIABLE a', { kind: 'set', assignments: { a: null } }],
  ['USE internal.`my db`', { kind: 'use', catalog: 'internal', database: 'my db' }],
  ['use default', { kind: 'use', database: 'default' }],
  ['SHOW DATABASES', { kind: 'showDatabases' }],
  ['SHOW TABLES FROM Db', { kind: 'showTables', database: 'Db' }],
  ['DESC db.2024_sales', { kind: 'describe', table: { database: 'db', table: '2024_sales' } }],
])('%s', (sql, statement) => {
  expect(parseStatement(sql, [])).toEqual(statement);
});

test('hints are read, also on EXPLAIN', () => {
  const sql = "EXPLAIN SELECT /*+ SET_VAR(ivf_nprobe = 64, use_vector_index = false) SET_VAR(m = 'one-pass') */ 1";
  const hints = { ivf_nprobe: 64, use_vector_index: false, m: 'one-pass' };
  expect(parseStatement(sql, [])).toMatchObject({ kind: 'explain', analyze: false, hints });
  expect(parseStatement('EXPLAIN ANALYZE SELECT 1', [])).toMatchObject({ kind: 'explain', analyze: true });
});

test('parameters are values of their own type, and their number must match', async () => {
  const params = [null, true, 7, 2 ** 40, 2n ** 63n - 1n, 0.5, "'; --", ['a', null], [[1], [2.5]]];
  const { columns } = await bind(`SELECT ${params.map(() => '?')}`, undefined, params);
  const kinds = 'null boolean int bigint bigint double string array array';
  expect(columns.map((column) => column.type.kind).join(' ')).toBe(kinds);
  expect((await failure('SELECT ?, ?', undefined, [1])).message).toContain('has 2 ? marks, but params has 1');
  expect((await failure('SELECT 1', undefined, [1])).code).toBe('INVALID_ARGUMENT');
  expect((await failure('SELECT ?', undefined, [{ a: 1 }])).message).toContain('not a SQL value');
});

describe('large statements', () => {
  const nest = (depth, wrap, core) => Array.from({ length: depth }).reduce(wrap, core);
  const NESTINGS = {
    parentheses: (inner) => `(${inner})`,
    calls: (inner) => `coalesce(${inner}, 1)`,
    casts: (inner) => `CAST(${inner} AS BIGINT)`,
    cases: (inner) => `CASE ${inner} WHEN 1 THEN 1 WHEN 2 THEN 2 END`,
    results: (inner) => `CASE WHEN i > 0 THEN ${inner} END`,
    lists: (inner) => `if(i IN (${inner}, 0), i, 0)`,
    ranges: (inner) => `if(${inner} BETWEEN 0 AND 9, i, 0)`,
    subscripts: (inner) => `[1, 2][${inner}]`,
  };

  // An exponential case would not finish at all at these depths.
  test.each(Object.entries(NESTINGS))('nested %s', async (_, wrap) => {
    expect(await texts(nest(64, wrap, 'i'), t)).toEqual(['1', '2']);
    for (const fault of ['i j', 'i +', 'i THEN', 'CASE i END', 'abs(i,)']) {
      expect((await failure(`SELECT ${nest(64, wrap, fault)} FROM t`, t)).code).toBe('SYNTAX_ERROR');
    }
    expect((await failure(`SELECT ${nest(5000, wrap, 'i')} FROM t`, t)).code).toBe('LIMIT_EXCEEDED');
  });

  test('nested queries', async () => {
    const query = (depth, core) => nest(depth, (inner) => `SELECT i FROM (${inner}) x`, core);
    expect((await bind(query(LIMITS.queryDepth, 'SELECT i FROM t'), t)).columns).toEqual([{ name: 'i', type: INT }]);
    expect((await failure(query(LIMITS.queryDepth, 'SELECT i j k FROM t'), t)).code).toBe('SYNTAX_ERROR');
    expect((await failure(query(5000, 'SELECT 1'), t)).code).toBe('LIMIT_EXCEEDED');
    const doubling = Array.from({ length: 60 }, (_, at) => `c${at + 1} AS (SELECT a.i FROM c${at} a, c${at} b)`);
    expect((await failure(`WITH c0 AS (SELECT 1 i), ${doubling} SELECT * FROM c60`, t)).code).toBe('LIMIT_EXCEEDED');
    expect((await failure(`SELECT 1 FROM t${', t'.repeat(20_000)}`, t)).code).toBe('LIMIT_EXCEEDED');
  });

  test('the deepest and the longest expression run, and can be sent to a backend', async () => {
    expect(await texts(nest(LIMITS.expressionDepth, NESTINGS.results, 'i'), t)).toEqual(['1', '2']);
    const sum = Array(LIMITS.operatorChain).fill('i').join(' + ');
    expect(await texts(sum, t)).toEqual([`${LIMITS.operatorChain}`, `${2 * LIMITS.operatorChain}`]);
    expect(structuredClone((await bind(`SELECT ${sum} FROM t`, t)).plan).kind).toBe('project');
  });

  test('10,000 OR terms and 100,000 IN items run', async () => {
    const numbers = Array.from({ length: 100_000 }, (_, at) => 2 - at * 2);
    const terms = numbers.slice(0, 10_000).map((number) => `i = ${number}`);
    expect((await run(`SELECT j FROM t WHERE ${terms.join(' OR ')}`, t)).values).toEqual([4]);
    expect((await run(`SELECT j FROM t WHERE i NOT IN (${numbers})`, t)).values).toEqual([3]);
  });

  test.each(['i + ', 'NOT ', '- ', 'i = NOT '])('10,000 times %j is refused', async (link) => {
    const error = await failure(`SELECT ${link.repeat(10_000)} i FROM t`, t);
    expect([error.code, error.message]).toEqual(['LIMIT_EXCEEDED', expect.stringContaining(`${LIMITS.operatorChain}`)]);
  });
});

test('any run of tokens is a query or an error for the user, never a crash', async () => {
  const words =
    `SELECT FROM WHERE ORDER BY LIMIT OFFSET t i a * , , ( ) ( ) [ ] 1 -1 'x' + - = NOT AND OR IS NULL IN LIKE
    BETWEEN ESCAPE CASE WHEN THEN ELSE END CAST( AS INT DESC NULLS LAST abs( . EXCEPT [1,2] DATE ;
    JOIN LEFT ON USING LATERAL GROUP HAVING DISTINCT count( WITH VALUES u`.split(/\s+/);
  const starts = ['', 'i', 'i FROM', 'i FROM t', 'i FROM t WHERE', 'i FROM t ORDER BY', 'i FROM t LIMIT', 'CASE'];
  starts.push('1 FROM t JOIN', '1 FROM t JOIN u ON', '1 FROM (', '1 FROM (VALUES (', '1 FROM t GROUP BY', 'count(');
  const tokens = fc.array(fc.constantFrom(...words), { maxLength: 6 });
  const property = fc.asyncProperty(fc.constantFrom(...starts), tokens, async (start, rest) => {
    await bind(`SELECT ${start} ${rest.join(' ')}`, t).catch((error) => {
      if (!(error instanceof GrebeError)) throw error;
      expect(error.position).toBeDefined();
    });
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.RUNS ?? 5000) });
});

test('a script is split at the semicolons outside strings, names and comments', () => {
  const script = "-- a;\nSELECT ';', `;` /* ; */ ;; SELECT /*+ SET_VAR(a=1) */ 2 -- ;\n; SELECT 'open;";
  expect(splitStatements(script).map(({ text }) => text)).toEqual([
    "SELECT ';', `;`",
    'SELECT /*+ SET_VAR(a=1) */ 2',
    "SELECT 'open;",
  ]);
  expect(splitStatements(' /* only */ ')).toEqual([]);
});
