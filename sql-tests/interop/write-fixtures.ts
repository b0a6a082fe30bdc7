/** Rewrites the committed fixtures named on the command line, or all of them. */
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Expected, expectedFile, FIXTURE_NAMES, type FixtureName, tableFolder } from '../fixtures/fixtures.ts';
import { expectationsOf, fixtureRef } from './expectations.ts';
import { HISTORIES } from './histories/all.ts';
import { replay } from './histories/history.ts';
import { JavaOracle } from './oracle.ts';
import { withScratchFolder } from './setup.ts';

/** One row or search per line, so that a change makes a readable diff. */
function format(expected: Expected): string {
  const lines = (value: unknown): string =>
    Array.isArray(value) && value.length > 0
      ? `[\n${value.map((each) => JSON.stringify(each)).join(',\n')}\n]`
      : JSON.stringify(value);
  const entries = Object.entries(expected).map(([key, value]) => `"${key}":${lines(value)}`);
  return `{\n${entries.join(',\n')}\n}\n`;
}

function fixtureNamed(argument: string): FixtureName {
  const name = FIXTURE_NAMES.find((each) => each === argument);
  if (!name) throw new Error(`There is no fixture ${argument}. Choose from ${FIXTURE_NAMES.join(', ')}.`);
  return name;
}

const requested = process.argv.slice(2).map(fixtureNamed);
const java = await JavaOracle.start();
await withScratchFolder(async (scratch) => {
  for (const name of requested.length > 0 ? requested : FIXTURE_NAMES) {
    await replay(java, fixtureRef(name, scratch), HISTORIES[name]());
    const expected = await expectationsOf(java, name, scratch);
    rmSync(tableFolder(name), { recursive: true, force: true });
    cpSync(tableFolder(name, scratch), tableFolder(name), { recursive: true });
    mkdirSync(dirname(expectedFile(name)), { recursive: true });
    writeFileSync(expectedFile(name), format(expected));
    console.log(`${name}: ${expected.rows.length} rows`);
  }
}).finally(() => java.close());
