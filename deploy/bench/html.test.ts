import { expect, test } from 'vitest';
import { htmlReport } from './html.ts';
import { plotsOf } from './plots.ts';
import { tablesOf } from './tables.ts';

function reportWith(text) {
  const figures = { recall: 1, medianMs: 1, p95Ms: 1, p99Ms: 1, qps: { 1: 1000 } };
  const sweep = [{ contender: text, k: 10, withVectors: false, setting: { index: text }, ...figures }];
  const builds = [{ name: text, seconds: 1 }];
  const report = { title: text, facts: { [text]: text }, builds, memory: [], sweep, matches: [] };
  return htmlReport(report, plotsOf(sweep), tablesOf(report));
}

test('text from the user never becomes markup', () => {
  const html = reportWith(`</title><img src="x" alt='y'>&`);
  const plain = reportWith('PLAIN');
  expect(plain).toContain('<h1>PLAIN</h1>');
  expect(html.match(/<[^>]*>/g)).toEqual(plain.match(/<[^>]*>/g));
  expect(html).toContain('&#60;img src=&#34;x&#34; alt=&#39;y&#39;&#62;&#38;');
});

test('a report draws even a single point, and refers to nothing outside itself', () => {
  const html = reportWith('Grebe');
  expect(html.match(/<circle cx="[\d.]+" cy="[\d.]+"/g)).toHaveLength(3);
  expect(html).not.toMatch(/src=|href=|url\(|@import|<script|NaN/);
});
