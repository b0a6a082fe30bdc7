import { MiB } from '../../core/limits.ts';
import { describeSetting } from './contender.ts';
import type { Measurement } from './measure.ts';
import type { Report } from './report.ts';
import type { Match } from './tune.ts';

/** Each row maps headings to cells. A heading that a row lacks gives an empty cell. */
export type TextTable = Readonly<{ title: string; rows: readonly Readonly<Record<string, string>>[] }>;

/** Three significant digits, and all those before the point. */
export function figure(value: number): string {
  return value >= 100 || value === 0 ? Math.round(value).toLocaleString('en-US') : value.toPrecision(3);
}

/** The headings, and then the rows. */
export function cellsOf({ rows }: TextTable): string[][] {
  const headings = [...new Set(rows.flatMap(Object.keys))];
  return [headings, ...rows.map((row) => headings.map((heading) => row[heading] ?? ''))];
}

export function markdown(table: TextTable): string {
  const [headings, ...rows] = cellsOf(table) as [string[], ...string[][]];
  const widths = headings.map((heading, at) => Math.max(3, heading.length, ...rows.map((row) => row[at]!.length)));
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell, at) => cell.padEnd(widths[at]!)).join(' | ')} |`;
  const rule = widths.map((width) => '-'.repeat(width));
  return `${table.title}\n\n${[headings, rule, ...rows].map(line).join('\n')}\n`;
}

export function describeSearch({ k, withVectors }: Pick<Measurement, 'k' | 'withVectors'>): string {
  return `K = ${k.toLocaleString('en-US')}, ${withVectors ? 'with vectors' : 'ids only'}`;
}

export function groupedBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): [string, Item[]][] {
  return [...new Set(items.map(keyOf))].map((key) => [key, items.filter((item) => keyOf(item) === key)]);
}

export function describeClients(clients: number): string {
  return `${clients} client${clients === 1 ? '' : 's'}`;
}

function measurementCells(measured: Measurement): Record<string, string> {
  const { contender, setting, recall, medianMs, p95Ms, p99Ms, qps, vectorBytesRead } = measured;
  const rates = Object.entries(qps).map(([clients, rate]) => [
    `QPS, ${describeClients(Number(clients))}`,
    figure(rate),
  ]);
  return {
    Engine: contender,
    Setting: describeSetting(setting),
    Recall: recall.toFixed(4),
    'Median ms': figure(medianMs),
    'p95 ms': figure(p95Ms),
    'p99 ms': figure(p99Ms),
    ...Object.fromEntries(rates),
    ...(vectorBytesRead !== undefined && { 'Vector bytes read': figure(vectorBytesRead) }),
  };
}

function matchTable(title: string, matches: readonly Match[]): TextTable {
  const rows = matches.flatMap((match) => {
    const lead = { Search: describeSearch(match), Target: String(match.target) };
    return [
      ...match.results.map((result) => ({ ...lead, ...measurementCells(result) })),
      ...match.unreached.map((name) => ({ ...lead, Engine: name, Setting: 'none reaches it' })),
    ];
  });
  return { title, rows };
}

export function tablesOf({ builds, memory, sweep, matches }: Report): TextTable[] {
  const tables: TextTable[] = [
    ...groupedBy(sweep, describeSearch).map(([title, group]) => ({ title, rows: group.map(measurementCells) })),
    matchTable('The fastest setting that reaches each recall', matches),
    { title: 'Build time', rows: builds.map(({ name, seconds }) => ({ Step: name, Seconds: figure(seconds) })) },
    {
      title: 'Memory after the last query',
      rows: memory.map((use) => ({ Process: use.process, 'Resident MiB': figure(use.residentBytes / MiB) })),
    },
  ];
  return tables.filter(({ rows }) => rows.length > 0);
}
