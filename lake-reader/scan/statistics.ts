import type { ColumnId } from '../../core/columns/batch.ts';
import { valueComparator } from '../../core/columns/compare.ts';
import { columnOf } from '../../core/columns/values.ts';
import type { Call, ColumnRef, Expr, Literal } from '../../core/expressions/expr.ts';
import { sameType, type Value } from '../../core/types.ts';
import type { ColumnStatistics } from '../parquet/parquet-file.ts';

type StatisticsOf = (column: ColumnId) => ColumnStatistics | null;

/** False only if the statistics prove that no row passes. */
export function mayMatch(condition: Expr, statisticsOf: StatisticsOf): boolean {
  if (condition.kind !== 'call') return true;
  const { name, args } = condition;
  if (name === 'and') return args.every((term) => mayMatch(term, statisticsOf));
  if (name === 'or') return args.some((term) => mayMatch(term, statisticsOf));

  const negated = name === 'not' && args[0]!.kind === 'call' && args[0]!.name === 'is null';
  const [subject, ...operands] = negated ? (args[0] as Call).args : args;
  const statistics = subject?.kind === 'column' && statisticsOf(subject.id);
  if (!statistics) return true;
  if (negated) return statistics.nullCount !== statistics.rowCount;
  if (name === 'is null') return statistics.nullCount !== 0;
  const test = BOUND_TESTS.get(name);
  if (!test || !operands.every((operand) => operand.kind === 'literal' && sameType(operand.type, subject.type)))
    return true;
  if (statistics.nullCount === statistics.rowCount) return false;
  return boundsAllow(
    test,
    subject,
    (operands as Literal[]).map((operand) => operand.value),
    statistics,
  );
}

/** Given how the least and the greatest value compare with an operand, whether some value between them can pass. */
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

function boundsAllow(
  test: BoundTest,
  { type }: ColumnRef,
  operands: readonly Value[],
  { min, max }: ColumnStatistics,
): boolean {
  if (min === null || max === null || Number.isNaN(min)) return true;
  // Writers leave NaN out of the bounds, and it is the largest value here, so a float's maximum proves nothing.
  const upper = type.kind === 'float' || type.kind === 'double' ? Number.NaN : max;
  const compare = valueComparator(columnOf(type, [min, upper]), columnOf(type, operands));
  return operands.some((operand, at) => operand !== null && test(compare(0, at), compare(1, at)));
}
