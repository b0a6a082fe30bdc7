import { firstWhere } from '../../core/binary-search.ts';
import type { ColumnId } from '../../core/columns/batch.ts';
import { type Column, isNull } from '../../core/columns/column.ts';
import { valueComparator } from '../../core/columns/compare.ts';
import type { Call, Expr } from '../../core/expressions/expr.ts';
import { inListOf } from '../../core/expressions/functions/comparisons.ts';
import { sameType } from '../../core/types.ts';
import type { Zone, ZoneMap } from '../parquet/zones.ts';
import { type FileRange, intersectRanges, uniteRanges } from './ranges.ts';

/** A number stands for a BIGINT column that counts up from it, as row ids do. */
type ZonesOf = (column: ColumnId) => ZoneMap | number | null;

/** Whether the zone at a position in its map may hold a row that passes. */
type ZoneTest = (zone: Zone, at: number) => boolean;

/** The parts of `within` that the zones do not rule out, ascending and apart. */
export function rangesThatMayMatch(condition: Expr, within: FileRange, zonesOf: ZonesOf): FileRange[] {
  if (condition.kind !== 'call') return [within];
  const { name, args } = condition;
  const ofTerm = (term: Expr): FileRange[] => rangesThatMayMatch(term, within, zonesOf);
  if (name === 'and') return args.map(ofTerm).reduce(intersectRanges);
  if (name === 'or') return uniteRanges(args.flatMap(ofTerm));
  if (name === 'between') {
    const comparedBy = (comparison: string, bound: Expr): Call => ({
      ...condition,
      name: comparison,
      args: [args[0]!, bound],
    });
    return intersectRanges(ofTerm(comparedBy('>=', args[1]!)), ofTerm(comparedBy('<=', args[2]!)));
  }

  const [first] = args;
  const negated = name === 'not' && first!.kind === 'call' && first!.name === 'is null';
  const subject = negated ? (first as Call).args[0] : first;
  if (subject?.kind !== 'column' || !(negated || name === 'is null' || BOUND_TESTS.has(name))) return [within];
  const map = zonesOf(subject.id);
  if (map === null) return [within];
  if (typeof map === 'number') return countedRanges(condition, map, within);
  if (negated) return rangesPassing(map, within, hasValues);
  if (name === 'is null') return rangesPassing(map, within, (zone) => zone.nullCount !== 0);
  const constants = constantsOf(condition);
  return constants ? rangesPassing(map, within, boundTest(name, map.bounds, constants)) : [within];
}

/** The least range that holds the rows passing a test of a column that counts up from `first`. */
function countedRanges(test: Call, first: number, within: FileRange): FileRange[] {
  const { name } = test;
  const constants = BOUND_TESTS.has(name) && name !== '<>' ? constantsOf(test) : null;
  if (!constants) return [within];
  const rowOf = (at: number): number => Number(constants.values[at]) - first;
  const least = firstWhere(0, constants.length - 1, (at) => rowOf(at) >= within.start);
  const start = name.startsWith('<') ? within.start : rowOf(least) + Number(name === '>');
  const end = name.startsWith('>') ? within.end : rowOf(constants.length - 1) + Number(name !== '<');
  return constants.length > 0 ? intersectRanges([{ start, end }], [within]) : [];
}

/** What a comparison or IN compares its subject with, sorted and without NULLs. Null unless all are literals of its type. */
export function constantsOf(test: Call): Column | null {
  const { type } = test.args[0]!;
  const areConstants = test.args.every((arg, at) => at === 0 || (arg.kind === 'literal' && sameType(arg.type, type)));
  return areConstants ? inListOf(test).sorted : null;
}

function hasValues({ nullCount, rowCount }: Zone): boolean {
  return nullCount !== rowCount;
}

/** Given how the least and the greatest value compare with a constant, whether some value between them can pass. */
type BoundTest = (min: number, max: number) => boolean;

const canEqual: BoundTest = (min, max) => min <= 0 && max >= 0;
const BOUND_TESTS: ReadonlyMap<string, BoundTest> = new Map([
  ['=', canEqual],
  ['in', canEqual],
  ['<>', (min, max) => min !== 0 || max !== 0],
  ['<', (min) => min < 0],
  ['<=', (min) => min <= 0],
  ['>', (_, max) => max > 0],
  ['>=', (_, max) => max >= 0],
]);

function boundTest(name: string, bounds: Column, constants: Column): ZoneTest {
  const test = BOUND_TESTS.get(name)!;
  const compare = valueComparator(bounds, constants);
  return (zone, at) => {
    if (!hasValues(zone) || constants.length === 0) return false;
    if (isNull(bounds, 2 * at)) return true;
    // Of an IN list, only the first constant that reaches the minimum has to be tried.
    const constant = firstWhere(0, constants.length - 1, (each) => compare(2 * at, each) <= 0);
    return test(compare(2 * at, constant), compare(2 * at + 1, constant));
  };
}

function rangesPassing({ zones }: ZoneMap, { start, end }: FileRange, test: ZoneTest): FileRange[] {
  const passing: FileRange[] = [];
  const first = firstWhere(0, zones.length, (at) => zones[at]!.firstRow + zones[at]!.rowCount > start);
  for (let at = first; at < zones.length && zones[at]!.firstRow < end; at++) {
    const zone = zones[at]!;
    if (zone.rowCount === 0 || !test(zone, at)) continue;
    passing.push({ start: Math.max(start, zone.firstRow), end: Math.min(end, zone.firstRow + zone.rowCount) });
  }
  return uniteRanges(passing);
}
