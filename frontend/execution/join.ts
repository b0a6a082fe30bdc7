import { type Batch, batchBytes } from '../../core/columns/batch.ts';
import { valuesOf } from '../../core/columns/values.ts';
import { evaluate } from '../../core/expressions/evaluate.ts';
import { runJoin } from '../../core/operators/join.ts';
import { checkMemory } from '../../core/operators/memory-limit.ts';
import type { BatchStream } from '../../core/operators/run.ts';
import { ROW_ADDRESS } from '../../core/operators/scan-columns.ts';
import { type Join, outputsOf, type Plan } from '../../optimizer/plan.ts';
import { pushJoinKeys } from '../../optimizer/rules/push-join-keys.ts';
import type { Execution } from './execution.ts';

export type Execute = (execution: Execution, plan: Plan) => BatchStream;

/** More values than this prune little and make every request large. */
const MOST_PUSHED_KEYS = 10_000;
const PRUNING_KINDS: ReadonlySet<string> = new Set(['tinyint', 'smallint', 'int', 'bigint', 'string', 'date']);

export async function* joinRows(execution: Execution, join: Join, execute: Execute): AsyncIterable<Batch> {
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
  if (rows === 0 && dropsUnmatched) return;
  let left = join.left;
  for (const [leftKey, rightKey] of dropsUnmatched && rows <= MOST_PUSHED_KEYS ? keys : []) {
    if (PRUNING_KINDS.has(leftKey.type.kind))
      left = pushJoinKeys(left, leftKey, [...new Set(right.flatMap((batch) => valuesOf(evaluate(rightKey, batch))))]);
  }
  execution.meter.standsFor(left, join.left);
  const columnsOf = (side: Plan) => outputsOf(side).filter(({ id }) => id !== ROW_ADDRESS.id);
  const spec = { ...join, keys, left: columnsOf(join.left), right: columnsOf(join.right), outputs: join.outputs! };
  yield* runJoin(spec, execute(execution, left), right, memoryLimit);
}
