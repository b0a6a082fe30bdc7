import { type Batch, batchBytes, compactBatch } from '../../core/columns/batch.ts';
import { valuesOf } from '../../core/columns/values.ts';
import { evaluate } from '../../core/expressions/evaluate.ts';
import { checkMemory } from '../../core/operators/memory-limit.ts';
import { type BatchStream, type Probe, runOperators } from '../../core/operators/run.ts';
import { ROW_ADDRESS } from '../../core/operators/scan-columns.ts';
import { type Join, outputsOf, type Plan } from '../../optimizer/plan.ts';
import { pushJoinKeys } from '../../optimizer/rules/push-join-keys.ts';
import type { Execution } from './execution.ts';

export type Execute = (execution: Execution, plan: Plan) => BatchStream;

/** More values than this prune little and make every request large. */
const MOST_PUSHED_KEYS = 10_000;
const PRUNING_KINDS: ReadonlySet<string> = new Set(['tinyint', 'smallint', 'int', 'bigint', 'string', 'date']);

export async function* joinRows(execution: Execution, join: Join, execute: Execute): AsyncIterable<Batch> {
  const prepared = await prepareJoin(execution, join, execute);
  if (!prepared) return;
  execution.meter.standsFor(prepared.left, join.left);
  yield* runOperators([prepared.probe], execute(execution, prepared.left), execution.context.settings.exec_mem_limit);
}

/** Collects the right side, and narrows the left one to its keys. Null if no row can come of the join. */
export async function prepareJoin(
  execution: Execution,
  join: Join,
  execute: Execute,
): Promise<Readonly<{ left: Plan; probe: Probe }> | null> {
  const memoryLimit = execution.context.settings.exec_mem_limit;
  const right: Batch[] = [];
  let [rows, bytes] = [0, 0];
  for await (const batch of execute(execution, join.right)) {
    right.push(batch);
    rows += batch.rowCount;
    bytes += batchBytes(batch);
    checkMemory(
      bytes,
      memoryLimit,
      'Holding the smaller side of a join',
      'Filter that side, select fewer of its columns',
    );
  }

  const keys = join.keys ?? [];
  const dropsUnmatched = join.type === 'inner' || join.type === 'right';
  if (rows === 0 && dropsUnmatched) return null;
  let left = join.left;
  for (const [leftKey, rightKey] of dropsUnmatched && rows <= MOST_PUSHED_KEYS ? keys : []) {
    if (PRUNING_KINDS.has(leftKey.type.kind))
      left = pushJoinKeys(left, leftKey, [...new Set(right.flatMap((batch) => valuesOf(evaluate(rightKey, batch))))]);
  }
  const columnsOf = (side: Plan) => outputsOf(side).filter(({ id }) => id !== ROW_ADDRESS.id);
  const spec = { ...join, keys, left: columnsOf(join.left), right: columnsOf(join.right), outputs: join.outputs! };
  return { left, probe: { kind: 'probe', spec, right: right.map(compactBatch) } };
}
