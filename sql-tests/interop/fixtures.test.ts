import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { FIXTURE_NAMES, FIXTURE_WAREHOUSE, type FixtureName, loadExpected, tableFolder } from '../fixtures/fixtures.ts';
import { expectationsOf, fixtureRef, hasPendingLevel0, readCompacted, sortedById } from './expectations.ts';
import { SHAPES } from './fixture-shapes.testing.ts';
import { HISTORIES } from './histories/all.ts';
import { replay } from './histories/history.ts';
import { JavaOracle } from './oracle.ts';
import { REPOSITORY } from './setup.ts';

const fresh = mkdtempSync(join(tmpdir(), 'grebe-fixtures-'));
let java: JavaOracle;

beforeAll(async () => {
  java = await JavaOracle.start();
});
afterAll(async () => {
  await java.close();
  rmSync(fresh, { recursive: true });
});

async function expectAsDocumented(name: FixtureName, warehouse: string) {
  const { searches, ...found } = await expectationsOf(java, name, warehouse);
  const { searches: recorded, ...expected } = loadExpected(name);
  expect(found).toEqual(expected);
  await SHAPES[name]({
    ...(await java.describe(fixtureRef(name, warehouse))),
    rows: found.rows,
    chunks: (file) => java.describeParquet(join(tableFolder(name, warehouse), file.path)),
  });
  return { searches, recorded };
}

describe.each(FIXTURE_NAMES)('%s', (name) => {
  test('as committed, has its shape and gives the recorded answers', async () => {
    const { searches, recorded } = await expectAsDocumented(name, FIXTURE_WAREHOUSE);
    // The native library adds in an order that depends on the processor.
    const closeTo = (scores: readonly number[]) => scores.map((score) => expect.closeTo(score, 3));
    expect(searches).toEqual(recorded.map((search) => ({ ...search, scores: closeTo(search.scores) })));
  });

  test('written afresh from its history, has the same shape and rows', async () => {
    await replay(java, fixtureRef(name, fresh), HISTORIES[name]());
    await expectAsDocumented(name, fresh);
  });
});

test('the rows behind a pending level 0 do not depend on which compaction runs', async () => {
  let compared = 0;
  for (const name of FIXTURE_NAMES) {
    if (!hasPendingLevel0(await java.describe(fixtureRef(name, FIXTURE_WAREHOUSE)))) continue;
    const { rows } = await readCompacted(java, name, FIXTURE_WAREHOUSE, 'full');
    expect(sortedById(rows), name).toEqual(loadExpected(name).rows);
    compared++;
  }
  expect(compared).toBe(7);
});

test('values of every type come back as they were written', () => {
  const written = HISTORIES.all_types().steps.flatMap((step) => (step.kind === 'write' ? step.changes : []));
  expect(loadExpected('all_types').rows).toEqual(written);
});

test('no committed table names the folder that it was written in', () => {
  const files = [FIXTURE_WAREHOUSE, join(REPOSITORY, 'deploy', 'demo', 'warehouse')]
    .flatMap((warehouse) => readdirSync(warehouse, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  expect(files.length).toBeGreaterThan(FIXTURE_NAMES.length);
  expect(files.filter((file) => readFileSync(file).includes('grebe-interop-'))).toEqual([]);
});
