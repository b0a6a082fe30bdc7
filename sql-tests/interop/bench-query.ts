// Measures Top-K queries through `grebe serve`. `npm run bench:query [case..]` runs it.

import { batchAgainstSingles } from './bench-query-batch.ts';
import { filtersBesideLanceDb } from './bench-query-filters.ts';
import { bytesRead, millionRows, planChoice } from './bench-query-phases.ts';
import { recallTargets } from './bench-query-recall.ts';
import { textBesideLanceDb } from './bench-query-text.ts';
import { machine } from './benchmarking.ts';

/** Each prints what it measured as a table. */
const CASES: ReadonlyMap<string, () => Promise<void>> = new Map([
  ['filters', filtersBesideLanceDb],
  ['million', millionRows],
  ['bytes', bytesRead],
  ['plans', planChoice],
  ['batch', batchAgainstSingles],
  ['recall-target', recallTargets],
  ['text', textBesideLanceDb],
]);

const names = process.argv.length > 2 ? process.argv.slice(2) : [...CASES.keys()];
const unknown = names.find((name) => !CASES.has(name));
if (unknown) throw new Error(`There is no case ${unknown}. The cases are ${[...CASES.keys()].join(', ')}.`);
console.log(machine());
for (const name of names) await CASES.get(name)!();
