import { move, transferableSymbol, valueSymbol, workerData } from 'piscina';
import { buffersOf } from '../core/columns/batch.ts';
import type { Task, TaskResult } from './task.ts';
import { TaskRunner } from './task-runner.ts';

const runner = await TaskRunner.open(workerData);

export default async function runTask(task: Task): Promise<TaskResult> {
  const result = await runner.run(task);
  // Only a fetch is sure to have made its buffers afresh. A scan's may be cached pages, which must stay.
  if (!('batches' in result) || task.fragment.source.kind !== 'fetch' || result.batches.length === 0) return result;
  const spare = buffersOf(result.batches);
  const batches = result.batches.with(-1, { ...result.batches.at(-1)!, spare });
  return move({ [transferableSymbol]: spare, [valueSymbol]: { ...result, batches } }) as unknown as TaskResult;
}
