import { expect } from 'vitest';
import { insertInto } from './model.testing.ts';
import { rowsIn, rowsOf } from './real-faults.testing.ts';

const ROWS_A_WRITE = 10;
/** Every server adds to this row's `n`, so a lost update shows. */
const COUNTER = 0;

/** Servers that insert, update, delete and compact in one table at the same moment, and the rows that must come of it. */
export class Race {
  #rows = new Map();
  #nextId = 0;
  acknowledged = 0;
  conflicts = 0;

  constructor(table, servers) {
    Object.assign(this, { table, servers });
  }

  get rows() {
    return [...this.#rows.values()].sort(([a], [b]) => a - b);
  }

  /** Gives `write` rows with new ids, and returns the first. */
  async add(write) {
    const rows = rowsOf(this.#nextId, this.#nextId + ROWS_A_WRITE, 0);
    this.#nextId += ROWS_A_WRITE;
    await write(rows);
    for (const row of rows) this.#rows.set(row[0], row);
    return rows[0][0];
  }

  async round() {
    if (this.#rows.size === 0) await this.add((rows) => this.servers[0].sql(...insertInto(this.table, rows)));
    await Promise.all(this.servers.map((server) => this.#turn(server)));
    for (const server of this.servers) expect(await rowsIn(server, this.table)).toEqual(this.rows);
  }

  async #turn(server) {
    const { table } = this;
    const first = await this.add((rows) => this.#write(server, ...insertInto(table, rows)));
    await this.#write(server, `UPDATE ${table} SET n = n + 1 WHERE id = ${COUNTER}`);
    this.#rows.get(COUNTER)[1]++;
    await this.#write(server, `DELETE FROM ${table} WHERE id IN (${first + 1}, ${first + 2})`);
    for (const id of [first + 1, first + 2]) this.#rows.delete(id);
    await this.#write(server, `UPDATE ${table} SET embedding = [-1, -1] WHERE id = ${first + 3}`);
    this.#rows.get(first + 3)[2] = [-1, -1];
    await this.#write(server, `CALL sys.compact('${table}')`);
  }

  /** A conflict says that nothing was written, so the statement is sent again. */
  async #write(server, sql, params) {
    for (;;) {
      try {
        await server.sql(sql, params);
        return this.acknowledged++;
      } catch (error) {
        expect([error.code, error.message]).toEqual([
          'COMMIT_CONFLICT',
          expect.stringContaining('Nothing was written'),
        ]);
        this.conflicts++;
      }
    }
  }
}
