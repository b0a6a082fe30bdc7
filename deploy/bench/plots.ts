import { type Point, recallChart, type Series } from './chart.ts';
import { describeSetting } from './contender.ts';
import type { Measurement } from './measure.ts';
import { describeClients, describeSearch, figure, groupedBy } from './tables.ts';

export type Plot = Readonly<{ name: string; svg: string }>;

/** Okabe and Ito's, which people with colour blindness can tell apart. */
const COLOURS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9'];
const PERCENTILES = [
  { name: 'median', field: 'medianMs', dashes: undefined },
  { name: 'p99', field: 'p99Ms', dashes: '4 3' },
] as const;

/** The settings that no other beats in both recall and `speedOf`, by rising recall. */
function frontier(measured: readonly Measurement[], speedOf: (each: Measurement) => number): Measurement[] {
  const isBeaten = (each: Measurement): boolean =>
    measured.some((other) => other.recall >= each.recall && speedOf(other) > speedOf(each));
  return measured.filter((each) => !isBeaten(each)).sort((a, b) => a.recall - b.recall);
}

function pointOf({ recall, setting }: Measurement, value: number): Point {
  return { recall, value, note: `${describeSetting(setting)}: ${figure(value)} at a recall of ${recall.toFixed(4)}` };
}

/** For each K: throughput at each number of clients, and latency. */
export function plotsOf(measurements: readonly Measurement[]): Plot[] {
  const names = [...new Set(measurements.map(({ contender }) => contender))];
  const colourOf = (name: string): string => COLOURS[names.indexOf(name) % COLOURS.length]!;
  return groupedBy(measurements, describeSearch).flatMap(([search, group]) => {
    const suffix = `k${group[0]!.k}${group[0]!.withVectors ? '-vectors' : ''}`;
    const contenders = groupedBy(group, ({ contender }) => contender);
    const crowds = [...new Set(group.flatMap(({ qps }) => Object.keys(qps).map(Number)))];
    const throughput = crowds.map((clients): Plot => {
      const rateOf = ({ qps }: Measurement): number => qps[clients]!;
      const series = contenders
        .filter(([, own]) => clients in own[0]!.qps)
        .map(([name, own]): Series => {
          const points = frontier(own, rateOf).map((each) => pointOf(each, rateOf(each)));
          return { name, colour: colourOf(name), points };
        });
      const svg = recallChart(`${search}, ${describeClients(clients)}`, 'Queries a second', series);
      return { name: `qps-${clients}-${suffix}`, svg };
    });
    const latency = contenders.flatMap(([name, own]) =>
      PERCENTILES.map(({ name: percentile, field, dashes }): Series => {
        const points = frontier(own, ({ medianMs }) => -medianMs).map((each) => pointOf(each, each[field]));
        return { name: `${name}, ${percentile}`, colour: colourOf(name), dashes, points };
      }),
    );
    return [
      ...throughput,
      { name: `latency-${suffix}`, svg: recallChart(`${search}, latency`, 'Milliseconds', latency) },
    ];
  });
}
