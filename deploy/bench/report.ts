import { mkdirSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { GrebeError, messageOf } from '../../core/errors.ts';
import { htmlReport } from './html.ts';
import type { Measurement } from './measure.ts';
import { plotsOf } from './plots.ts';
import type { TextTable } from './tables.ts';
import type { Match } from './tune.ts';

export type Build = Readonly<{ name: string; seconds: number }>;
export type MemoryUse = Readonly<{ process: string; residentBytes: number }>;

export type Report = Readonly<{
  title: string;
  /** What was run, on what, in the order of showing. */
  facts: Readonly<Record<string, string>>;
  builds: readonly Build[];
  memory: readonly MemoryUse[];
  sweep: readonly Measurement[];
  matches: readonly Match[];
}>;

export function machine(): string {
  return `${cpus().length} × ${cpus()[0]?.model} (${process.arch}), Node ${process.version}`;
}

export function makeReportFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true });
  } catch (cause) {
    throw new GrebeError('INVALID_ARGUMENT', `Cannot make ${folder}: ${messageOf(cause)}. Give another --out.`);
  }
}

/** Writes results.json, report.html and each plot as a file of its own. */
export function saveReport(folder: string, report: Report, tables: readonly TextTable[]): void {
  makeReportFolder(folder);
  const plots = plotsOf(report.sweep.length > 0 ? report.sweep : report.matches.flatMap(({ results }) => results));
  writeFileSync(join(folder, 'results.json'), `${JSON.stringify({ ...report, tables }, null, 2)}\n`);
  writeFileSync(join(folder, 'report.html'), htmlReport(report, plots, tables));
  for (const { name, svg } of plots) writeFileSync(join(folder, `${name}.svg`), svg);
}
