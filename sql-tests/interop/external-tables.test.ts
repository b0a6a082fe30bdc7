import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Cluster } from '../cluster.testing.ts';

/** A warehouse that others wrote, with an expected.json of `{sql, why, rows}` cases. */
const WAREHOUSE = process.env.GREBE_PAIMON_TABLES;
const CASES = WAREHOUSE ? JSON.parse(readFileSync(join(WAREHOUSE, 'expected.json'), 'utf8')) : [];

describe.runIf(WAREHOUSE).each([0, 2])('the tables in GREBE_PAIMON_TABLES, with %i backend processes', (backends) => {
  let cluster;
  beforeAll(async () => {
    cluster = await Cluster.start(WAREHOUSE, { backends });
  });
  afterAll(() => cluster?.close());

  test('there are cases', () => expect(CASES).not.toEqual([]));

  test.each(CASES)('$why', async ({ sql, rows }) => {
    expect(await cluster.rows(sql)).toEqual(rows);
  });
});
