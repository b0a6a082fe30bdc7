// What clients ask, and what each request means. A state is `{ hasExtra, rows }`, and a row `[id, n, embedding, extra]`.

import { isDeepStrictEqual } from 'node:util';
import { indexOptions, insertInto, properties } from '../model.testing.ts';

const [ID, N, EMBEDDING, EXTRA] = [0, 1, 2, 3];
const DIMENSION = 4;
const KEYS = 12;
const K = 3;
const KEYED = { 'primary-key': 'id', bucket: 2 };

export const TABLES = {
  indexed: { ...KEYED, ...indexOptions() },
  write_only: { ...KEYED, ...indexOptions('ivf-flat'), 'write-only': true },
  merged_on_read: { ...KEYED, 'deletion-vectors.enabled': false },
  appended: { 'compaction.min.file-num': 2 },
  evolving: { 'row-tracking.enabled': true, 'data-evolution.enabled': true, 'compaction.min.file-num': 3 },
};

export const EMPTY = { hasExtra: false, rows: [] };

export function createTable(kind) {
  return `CREATE TABLE t (id INT, n INT, embedding VECTOR<FLOAT, ${DIMENSION}>) ${properties(TABLES[kind])}`;
}

const withRows = (state, rows) => ({ ...state, rows: rows.toSorted((a, b) => a[ID] - b[ID]) });
const without = (rows, others) => rows.filter((row) => !others.some((other) => other[ID] === row[ID]));
const upsert = (rows) => (state) =>
  withRows(state, [...without(state.rows, rows), ...rows.map((row) => [...row, null])]);
const statement = (sql, params, settings) => ({ text: sql, run: (process) => process.sql(sql, params, settings) });

/**
 * A request takes effect in two steps, as under snapshot isolation. `read(state, reply)` is false if the reply cannot have
 * come from that state; `reply` is null if the client got none. Otherwise it gives the commit, a function from the state
 * then to the next, or to false if committing would lose another's change.
 */
const blind = (request, commit) => ({ ...request, read: () => commit });
const query = (request, answerOf) => ({
  ...request,
  isQuery: true,
  read: (state, reply) => isDeepStrictEqual(reply.rows, answerOf(state)) && ((later) => later),
});

/** Sets one column of the rows that `matches`. A row that has been deleted meanwhile stays so. */
const change = (request, matches, column, newValue) => ({
  ...request,
  read(state, reply) {
    const matched = new Map(state.rows.filter(matches).map((row) => [row[ID], row]));
    if ((reply && reply.affectedRows !== matched.size) || (column === EXTRA && !state.hasExtra)) return false;
    const old = (row) => matched.get(row[ID]);
    return (later) =>
      later.rows.every((row) => !old(row) || isDeepStrictEqual(row[column], old(row)[column])) &&
      withRows(
        later,
        later.rows.map((row) => (old(row) ? row.with(column, newValue(old(row))) : row)),
      );
  },
});

export const scan = () =>
  query(statement('SELECT * FROM t ORDER BY id'), ({ hasExtra, rows }) =>
    rows.map((row) => (hasExtra ? row : row.slice(0, EXTRA))),
  );

export class Workload {
  #random;
  #kind;
  #lastId = 0;
  #lastValue = 0;

  constructor(random, kind) {
    this.#random = random;
    this.#kind = kind;
  }

  next() {
    const evolving = this.#kind === 'evolving' ? ['index', 'index', 'purge', 'backfill', 'embed'] : [];
    const names = 'insert insert load load remove remove count count embed merge overwrite addColumn backfill';
    const others = 'compact compact expire removeOrphans scan scan search search';
    return this[this.#random.pick([...`${names} ${others}`.split(' '), ...evolving])]();
  }

  #vector() {
    return this.#random.list(DIMENSION, () => this.#random.below(17) - 8);
  }

  /** A key table's ids come again, and another's are new. Each `n` is new, so that a stale row shows. */
  #rows(count = 1 + this.#random.below(4)) {
    const first = 'primary-key' in TABLES[this.#kind] ? this.#random.below(KEYS) : this.#lastId;
    this.#lastId += count;
    return this.#random.list(count, (_, at) => [first + at, 100 * ++this.#lastValue, this.#vector()]);
  }

  #condition() {
    const [remainder, id] = [this.#random.below(3), this.#random.below(KEYS)];
    return this.#random.pick([
      [`id % 3 = ${remainder}`, (row) => row[ID] % 3 === remainder],
      [`id = ${id}`, (row) => row[ID] === id],
      [`id < ${id} AND n % 2 = 0`, (row) => row[ID] < id && row[N] % 2 === 0],
    ]);
  }

  insert(count) {
    const rows = this.#rows(count);
    return blind(statement(...insertInto('t (id, n, embedding)', rows)), upsert(rows));
  }

  /** It has a key, so the client sends it again until it is acknowledged. */
  load() {
    const rows = this.#rows();
    const key = `load ${this.#lastValue}`;
    return blind({ text: key, isRepeatable: true, run: (process) => process.load('t', rows, key) }, upsert(rows));
  }

  overwrite() {
    const rows = this.#rows(6);
    const request = statement(...insertInto('t (id, n, embedding)', rows, 'INSERT OVERWRITE'));
    return blind(request, (state) => upsert(rows)(withRows(state, [])));
  }

  remove() {
    const [where, matches] = this.#condition();
    return {
      ...statement(`DELETE FROM t WHERE ${where}`),
      read(state, reply) {
        const matched = state.rows.filter(matches);
        return (
          (!reply || reply.affectedRows === matched.length) &&
          ((later) => withRows(later, without(later.rows, matched)))
        );
      },
    };
  }

  count() {
    const [where, matches] = this.#condition();
    return change(statement(`UPDATE t SET n = n + 1 WHERE ${where}`), matches, N, (row) => row[N] + 1);
  }

  embed() {
    const [[where, matches], vector] = [this.#condition(), this.#vector()];
    return change(statement(`UPDATE t SET embedding = ? WHERE ${where}`, [vector]), matches, EMBEDDING, () => vector);
  }

  merge() {
    if (this.#kind === 'appended') return this.count();
    const ids = [this.#random.below(KEYS / 2), KEYS / 2 + this.#random.below(KEYS / 2)];
    const source = ids.map((id) => `SELECT ${id} AS id`).join(' UNION ALL ');
    const sql = `MERGE INTO t USING (${source}) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = t.n + s.id + 1`;
    const matches = (row) => ids.includes(row[ID]);
    return change(statement(sql), matches, N, (row) => row[N] + row[ID] + 1);
  }

  addColumn() {
    const request = { ...statement('ALTER TABLE t ADD COLUMN extra INT'), mayFailWith: 'ALREADY_EXISTS' };
    return blind(request, (state) => !state.hasExtra && { ...state, hasExtra: true });
  }

  backfill() {
    const value = ++this.#lastValue;
    const request = { ...statement(`UPDATE t SET extra = id + ${value}`), mayFailWith: 'UNKNOWN_COLUMN' };
    const everyRow = () => true;
    return change(request, everyRow, EXTRA, (row) => row[ID] + value);
  }

  search() {
    const [[where, matches], vector] = [this.#random.pick([this.#condition(), ['TRUE', () => true]]), this.#vector()];
    const sql = `SELECT id, n FROM t WHERE ${where} ORDER BY l2_distance_approximate(embedding, ?), id LIMIT ${K}`;
    const squared = (row) => row[EMBEDDING].reduce((sum, value, at) => sum + (value - vector[at]) ** 2, 0);
    return query(statement(sql, [vector], { refine_factor: 100 }), ({ rows }) =>
      rows
        .filter(matches)
        .sort((a, b) => squared(a) - squared(b))
        .slice(0, K)
        .map((row) => row.slice(ID, EMBEDDING)),
    );
  }

  scan = scan;
  compact = () => this.#call('compact', `, compact_strategy => '${this.#random.pick(['full', 'minor'])}'`);
  expire = () => ({ ...this.#call('expire_snapshots', ', retain_min => 1, retain_max => 1'), expires: true });
  removeOrphans = () => this.#call('remove_orphan_files');
  purge = () => this.#call('materialize_deletion_vectors');
  index = () =>
    this.#call(
      'create_global_index',
      ", index_column => 'embedding', index_type => 'ivf-rq', options => 'ivf-rq.distance.metric=l2'",
    );

  /** One that changes no row. */
  #call(procedure, args = '') {
    return { ...statement(`CALL sys.${procedure}(table => 't'${args})`), read: null };
  }
}
